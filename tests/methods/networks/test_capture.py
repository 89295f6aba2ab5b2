import pytest

torch = pytest.importorskip("torch", reason="the extra `nets` is not installed")

from methods.networks.settings import Compact, TransUnetLandmark  # noqa: E402
from methods.networks.trainer import Trainer  # noqa: E402

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


@pytest.mark.parametrize(
    "setting", [TransUnetLandmark(size=64, width=8, steps=40), Compact(width=8, steps=40)]
)
def test_a_captured_training_learns_as_the_plain_one_does(setting):
    picture = torch.rand(5, 128, 128, generator=torch.Generator().manual_seed(0))
    picture[3], picture[4] = picture[1] > 0.8, 1
    plain, captured = (Trainer(setting, [picture.numpy()], 0, torch.device("cuda")) for _ in "ab")
    captured.capture()
    for trainer in (plain, captured):
        for _ in range(setting.steps):
            trainer.advance()
    first, last = captured.log[[0, -1], 0].tolist()
    assert first == pytest.approx(plain.log[0, 0].item(), rel=0.02)
    assert last == pytest.approx(plain.log[-1, 0].item(), rel=0.1)
    assert last < 0.95 * first
