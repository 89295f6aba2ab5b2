import numpy as np
import pytest

torch = pytest.importorskip("torch", reason="the extra `nets` is not installed")

from benchmark.storage.models import read_model  # noqa: E402
from databases.phantom import draw_phantom  # noqa: E402
from methods.networks import exported, landmarks, losses  # noqa: E402
from methods.networks.architectures import CompactNetwork  # noqa: E402
from methods.networks.augmentation import TrainingImages, richest_window  # noqa: E402
from methods.networks.framing import training_picture, with_flips  # noqa: E402
from methods.networks.loop import export  # noqa: E402
from methods.networks.settings import Compact, TransUnet, TransUnetLandmark, Unet  # noqa: E402
from methods.networks.trainer import Trainer  # noqa: E402
from methods.supervised import Example  # noqa: E402

CPU = torch.device("cpu")
TINY = TransUnetLandmark(size=64, width=4, steps=10)


def picture(setting, eye):
    plane = setting.prepare(eye.image, eye.fov)
    return training_picture(Example(setting, eye.image, plane, eye.fov, eye.reference, None))


@pytest.mark.parametrize(
    ("loss", "reached"),
    [
        ("segmentation", {"encoder", "transformer", "lowest", "middle", "highest", "head"}),
        ("adversarial", {"encoder", "transformer", "lowest", "middle", "highest", "head"}),
        ("contrastive", {"encoder"}),
        ("consistency", {"encoder"}),
        ("landmark", {"encoder"}),
        ("discriminator", {"discriminator"}),
    ],
)
def test_each_loss_reaches_the_weights_that_it_should(loss, reached, eye):
    trainer = Trainer(TINY, [picture(TINY, eye)], 0, CPU, tuned=False)
    trainer.random_loss()[1][trainer.loss.names.index(loss)].backward()
    moved = {
        name.removeprefix("network.").split(".")[0]
        for name, weight in trainer.loss.named_parameters()
        if weight.grad is not None and weight.grad.any()
    }
    assert moved == reached


def test_the_total_is_equation_8(eye):
    total, parts = Trainer(TINY, [picture(TINY, eye)], 0, CPU, tuned=False).random_loss()
    seg, adv, ctr, cst, lmd, discriminator = parts.tolist()
    assert total.item() == pytest.approx(
        0.2 * seg + 0.3 * adv + 0.4 * (ctr + cst) + 0.1 * lmd + discriminator
    )


def test_the_ablations_differ_as_the_paper_says():
    plain, trans, guided = (kind().new_network() for kind in (Unet, TransUnet, TransUnetLandmark))
    assert [one.middle[0].in_channels for one in (plain, trans, guided)] == [192, 224, 224]
    assert [one.lowest[0].in_channels for one in (plain, trans, guided)] == [128, 128, 256]
    assert (plain.transformer, trans.transformer.position.shape) == (None, (1, 256, 256))
    assert sum(one.numel() for one in CompactNetwork(Compact().width).parameters()) < 1e6


def peaks(points, side=64):
    """One narrow bump per channel."""
    return landmarks.gaussian_maps(points, torch.zeros(side, side), torch.tensor(0.06))


def test_soft_argmax_finds_the_peaks_and_follows_an_affine_warp():
    points = torch.rand(1, 12, 2, generator=torch.Generator().manual_seed(0)) - 0.5
    matrix = torch.tensor([[0.90411, 0.17613], [0.05871, 0.82583]])
    torch.testing.assert_close(landmarks.soft_argmax(peaks(points)), points, atol=0.02, rtol=0)
    moved = landmarks.soft_argmax(landmarks.warped(peaks(points), matrix))
    assert (moved - points).norm(dim=-1).max() > 0.08
    torch.testing.assert_close(landmarks.unwarped(moved, matrix), points, atol=0.025, rtol=0)
    together = torch.zeros_like(points)
    assert losses.consistency_loss(points, moved, matrix) < 0.1 * losses.consistency_loss(
        together, together, matrix
    )


def test_the_consistency_loss_teaches_landmarks_to_follow_a_warp_without_collapsing():
    label = torch.tensor(picture(TINY, draw_phantom(0, 128))[None, 3:4])
    torch.manual_seed(0)
    loss = TINY.new_loss()
    optimiser = torch.optim.Adam(loss.network.encoder.parameters(), 0.01)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, 500)
    matrices = torch.eye(2) + losses.WARP * (2 * torch.rand(512, 2, 2) - 1)

    def before_and_after(matrix):
        return map(loss.label_landmarks, (label, landmarks.warped(label, matrix)))

    for matrix in matrices[:500]:
        optimiser.zero_grad()
        losses.consistency_loss(*before_and_after(matrix), matrix).backward()
        optimiser.step()
        schedule.step()
    error = if_they_stood_still = 0
    for matrix in matrices[500:]:
        before, after = before_and_after(matrix)
        error += (landmarks.unwarped(after, matrix) - before).norm(dim=-1).median()
        if_they_stood_still += (landmarks.unwarped(before, matrix) - before).norm(dim=-1).median()
    assert error < 0.8 * if_they_stood_still
    assert before.std(dim=1).min() > 0.2


def test_the_landmarks_of_a_trained_network_do_not_collapse(tiny_model):
    model = read_model(tiny_model("transunet-landmark"))
    setting, eye = TransUnetLandmark(**model.parameters), draw_phantom(100)
    points = setting.landmarks(setting.prepare(eye.image, eye.fov), model.arrays)
    assert points.std(axis=0).min() > 0.1 * eye.fov.shape[0]


def test_the_richest_of_nine_windows_is_chosen():
    label = np.zeros((100, 200), np.float32)
    label[90:, 50:150] = 1
    assert richest_window(label) == pytest.approx((0.5, 0.7))


def test_batches_keep_labels_on_their_vessels_and_pictures_apart():
    pictures = []
    for number, shape in enumerate([(50, 90), (70, 40)], 1):
        label = np.random.default_rng(number).random(shape) < 0.3
        pictures.append(
            np.array([label, label, np.full(shape, number), label, np.ones(shape)], np.float32)
        )
    torch.manual_seed(0)
    batch = TrainingImages(pictures, CPU).patches(64, 48)
    torch.testing.assert_close(batch.pictures[:, :1], batch.labels)
    sources = [
        set(one[2][fov[0] > 0].round().tolist()) - {0}
        for one, fov in zip(batch.pictures, batch.fov, strict=True)
    ]
    assert {max(one) for one in sources} == {1, 2}
    sharp = ((batch.labels - batch.labels.round()).abs() < 1e-3).flatten(1).all(dim=1)
    assert 16 < sharp.sum() < 48


def test_flips_are_undone():
    values = np.random.default_rng(0).random((3, 5, 7), np.float32)
    np.testing.assert_allclose(with_flips(lambda one: one[1], values), values[1], rtol=1e-6)


def test_the_exported_network_is_the_torch_one_also_in_pieces(monkeypatch):
    torch.manual_seed(0)
    network, values = CompactNetwork(4), torch.randn(1, 3, 304, 400)
    for _ in range(30):  # gives every level a say, by filling in the normalisation
        network(values[..., :64, :64])
    expected = network.eval()(values).sigmoid()[0, 0].detach().numpy()
    monkeypatch.setattr(exported, "_TILE", 128)
    np.testing.assert_allclose(
        exported.run_exported(export(network).tobytes(), values[0].numpy()), expected, atol=1e-5
    )


@pytest.mark.parametrize("setting", [TINY, Compact(size=64, width=4, patch=32, batch=2, steps=10)])
def test_a_step_compiles_into_one_graph_as_it_must_for_capture_on_a_gpu(setting, eye):
    trainer = Trainer(setting, [picture(setting, eye)], 0, CPU)
    trainer._forward = torch.compile(trainer.loss, backend="aot_eager", fullgraph=True)
    trainer.advance()
    assert (trainer.log[0] > 0).all()


def test_the_framing_goes_to_the_fov_and_back(eye):
    image, fov = (
        np.pad(eye.image, [(300, 9), (20, 500), (0, 0)]),
        np.pad(eye.fov, [(300, 9), (20, 500)]),
    )
    for setting in (Compact(), Compact(size=200), Unet()):
        plane = setting.prepare(image, fov)
        assert max(plane.fov.shape) == pytest.approx(setting.size, abs=1)
        assert (
            (plane.enlarged(plane.fov.astype(np.float32)) > 0.5) != fov
        ).sum() < 0.003 * fov.sum()
