"""What the models do when they are asked for trained weights."""


def refuse_download(name: str, pretrained: bool) -> None:
    if pretrained:
        raise NotImplementedError(
            f"{name}: pretrained=True would download weights, which is never done. "
            f'Get Paddle\'s file yourself, and call model.set_state_dict(paddle.load("{name}.pdparams"))'
        )
