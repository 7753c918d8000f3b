"""What sot tells its user."""
