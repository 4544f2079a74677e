import pytest
import torch

from fiedler.nn.layer_norm import LayerNorm


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("shape", [(0, 5), (9, 1), (9, 5), (7000, 24), (9, 200), (2, 9, 5)])
def test_it_agrees_with_pytorch(shape, dtype):
    torch.manual_seed(0)
    ours, theirs = LayerNorm(shape[-1]).to(dtype), torch.nn.LayerNorm(shape[-1]).double()
    for parameter in ours.parameters():
        torch.nn.init.normal_(parameter)
    theirs.load_state_dict(ours.state_dict())
    x, upstream = 10 + torch.randn(shape, dtype=dtype), torch.randn(shape, dtype=dtype)

    def both_ways(layer, x):
        out = layer(x.requires_grad_())
        return out, *torch.autograd.grad(out, [x, *layer.parameters()], upstream.to(x.dtype))

    tolerance = 1e-3 if dtype == torch.float32 else 1e-9
    for mine, expected in zip(both_ways(ours, x), both_ways(theirs, x.double()), strict=True):
        torch.testing.assert_close(mine.double(), expected, rtol=tolerance, atol=tolerance)
