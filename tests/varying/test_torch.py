"""A function as an operation of torch, which no extra installs."""

import pytest

import probkb
from tests.varying.test_function import DIGITS, PUMP

torch = pytest.importorskip("torch", reason="torch is in no extra")


def drawn(*shape):
    return torch.rand(shape, dtype=torch.float64, generator=torch.Generator().manual_seed(0))


def test_gradcheck_of_params_that_broadcast():
    f = probkb.loads(PUMP).function("P(Valve | Down)", "rate", "hours", "Valve")
    inputs = [x.requires_grad_() for x in (drawn(3, 1), drawn(4), drawn())]
    assert torch.autograd.gradcheck(f, inputs)
    assert torch.autograd.gradcheck(lambda rate: f(rate, [1, 2], 0.5), inputs[:1])


@pytest.mark.parametrize("diagram_above", [0, 1e8])
def test_gradcheck_of_priors(tune, diagram_above):
    tune(diagram_above=diagram_above)
    f = probkb.loads(DIGITS).function("P(Sum)", "D[1]", "D[2]", given="Sum > 2")
    assert torch.autograd.gradcheck(
        f, [drawn(*x).softmax(-1).requires_grad_() for x in ([3, 10], [10])]
    )
    f = probkb.loads("P(X[i]) = 0.5 for i in 1..6").function("P(exactly(1, X[*]))", "X[*]")
    assert torch.autograd.gradcheck(f, [drawn(2, 6).requires_grad_()])


def test_a_second_derivative_is_an_error_and_not_0():
    f = probkb.loads("param a\nP(A) = a^3").function("A", "a")
    with pytest.raises(probkb.ModelError, match="no second derivatives"):
        torch.autograd.functional.hessian(f, torch.tensor(0.5))
    with pytest.raises(probkb.ModelError, match="one whole tensor"):
        f([drawn().requires_grad_()])


def test_an_array_may_change_before_the_backward_pass():
    f = probkb.loads("param a\nparam b\nP(A) = a * b").function("A", "a", "b")
    a, b = drawn(2).requires_grad_(), drawn(2).numpy()
    total, before = f(a, b).sum(), b.tolist()
    b[:] = 0
    total.backward()
    assert a.grad.tolist() == pytest.approx(before)


def test_the_result_has_the_type_of_the_tensors():
    f = probkb.loads(DIGITS).function("P(Sum)", "D[*]")
    logits = drawn(5, 2, 10).float().requires_grad_()
    sums = f(logits.softmax(-1))
    assert sums.dtype == torch.float32 and sums.shape == (5, 19)
    sums[:, 0].log().sum().backward()
    assert torch.allclose(logits.grad, torch.eye(10)[0] - logits.softmax(-1), atol=1e-6)
    with pytest.raises(probkb.ModelError, match=r"D\[\*\]\[0, 0\] sums to"):
        f(logits)
