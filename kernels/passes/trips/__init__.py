"""Makes the user's own loops faster: it proves their checks, and runs independent trips in vectors and on threads.

A loop whose trips can be shown not to depend on each other gets a *body*: a copy of one trip, with no exits. What the
copy takes for granted is tested once, before the loop. A `trips` node then runs the body for a *strip* of trips at a
time, and the loop itself runs what is left:

    before:   for i in range(n): out[i] = f(a[i - 1])

    after:    i = 0
              if n <= len(out) and n - 1 <= len(a):
                  while i < n and (done := trips(i, n)):
                      i += done
                      poll
              for i in range(i, n): out[i] = f(a[i - 1])

If a check fails in the body, the strip is undone and the loop comes to the same check in the usual way. So errors,
exits and deoptimisation need nothing new.
"""
