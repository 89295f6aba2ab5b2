import pytest

torch = pytest.importorskip("torch", reason="the extra `nets` is not installed")

from methods.networks.layers import GroupNorm, doubled  # noqa: E402

pytestmark = [
    pytest.mark.parametrize(
        ("dtype", "tolerance"), [(torch.float32, 1e-5), (torch.bfloat16, 0.02)]
    ),
    pytest.mark.parametrize("layout", [torch.channels_last, torch.contiguous_format]),
]


def assert_same_with_gradients(ours, theirs, inputs, tolerance):
    direction = torch.randn_like(ours).contiguous()
    found, expected = (
        [result, *torch.autograd.grad(result, inputs, direction.to(result.dtype))]
        for result in (ours, theirs)
    )
    for first, second in zip(found, expected, strict=True):
        torch.testing.assert_close(first.float(), second.float(), atol=tolerance, rtol=tolerance)


def features(dtype, layout):
    torch.manual_seed(0)
    values = 2 * torch.randn(1, 12, 9, 14) + 3 * torch.randn(12, 1, 1)
    return values.to(dtype, memory_format=layout).requires_grad_()


def test_group_normalisation_is_torchs(dtype, tolerance, layout):
    given, layer = features(dtype, layout), GroupNorm(4, 12)
    for weight in layer.parameters():
        torch.nn.init.normal_(weight)
    expected = torch.nn.functional.group_norm(given.float(), 4, layer.weight, layer.bias)
    assert_same_with_gradients(layer(given), expected, [given, *layer.parameters()], tolerance)


def test_doubling_is_torchs(dtype, tolerance, layout):
    given = features(dtype, layout)
    expected = torch.nn.functional.interpolate(given.float(), scale_factor=2, mode="bilinear")
    assert_same_with_gradients(doubled(given), expected, [given], tolerance)
