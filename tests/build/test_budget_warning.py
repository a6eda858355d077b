"""The build says which cases are over the budget, whatever it has cached."""

from opgen.build.pipeline import generate

SPEC = "op: {0}(Tensor(a!) table) -> ()\ninputs: {{table: 'int8[{1}, 8192, K]'}}\ngolden: pass\n"


def test_the_warning_comes_again_from_the_cache(make_project):
    scratch = make_project({"huge": SPEC.format("huge", 8192), "small": SPEC.format("small", 1)})

    def warnings():
        return [(warning.file, warning.message) for warning in generate(scratch.project, remember=True).warnings]

    ((file, message),) = first = warnings()
    assert file == "specs/huge.yaml"
    assert "only with `--large`" in message
    assert warnings() == first
    scratch.write("specs/small.yaml", SPEC.format("small", 2))
    assert warnings() == first
