"""Every script of the course runs, draws its picture, and shows what it tells readers to notice."""

import re
import runpy
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from tests.plot.looking import assert_fit_for_a_slide, pyplot

pytestmark = pytest.mark.slow

EXAMPLES = Path(__file__).parents[1] / "examples"
SCRIPTS = [path for path in sorted(EXAMPLES.glob("*.py")) if path.stem != "textbook"]


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a script by the start of its name, and gives its variables and what it `printed`."""

    def run(name, *arguments):
        (script,) = EXAMPLES.glob(f"{name}*.py")
        monkeypatch.setattr(sys, "argv", [str(script), *arguments])
        variables = runpy.run_path(str(script), run_name="__main__")
        assert plt.imread(f"{script.stem}.png").std() > 0.05
        assert_fit_for_a_slide(plt.gcf())
        printed = capsys.readouterr().out
        assert printed.isascii()  # a pipe on Windows cannot encode much else
        return SimpleNamespace(**variables, printed=printed)

    monkeypatch.chdir(tmp_path)
    with pyplot() as plt:
        yield run


def test_each_script_is_short_listed_and_tested():
    listing = (EXAMPLES / "README.md").read_text(encoding="utf-8")
    tested = re.findall(r'\brun\("?(\w+)', Path(__file__).read_text(encoding="utf-8"))
    for path in SCRIPTS:
        source = path.read_text(encoding="utf-8")
        assert "Notice" in source and len(source.splitlines()) <= 55, path.name
        assert f"({path.name})" in listing
        assert path.name.startswith(tuple(tested)), path.name


def test_only_sampling_features_helps_nearest_neighbours(run):
    lesson = run("bagging_family")
    error = {name: np.mean(errors) for name, errors in lesson.errors.items()}
    assert error["subspaces"] + 1 < error["one rule"] <= min(error["pasting"], error["bagging"])
    rule = lesson.NearestNeighbour().fit(np.array([[0.0], [10.0]]), np.array(["near", "far"]))
    assert rule.predict(np.array([[4.9], [5.1]])).tolist() == ["near", "far"]


def test_every_ensemble_beats_the_tree_and_class_switching_has_the_widest_band(run):
    lesson = run("five_methods")
    tree, *others = np.mean(list(lesson.scores.values()), axis=1)
    assert len(others) == 4 and min(others) > tree + 2
    lone, *bands = (ax.patches for ax in lesson.axes.flat[:5])
    rectangles = (band.get_path().vertices.reshape(-1, 5, 2)[:, :4] for (band,) in bands)
    areas = [np.ptp(corners, axis=1).prod(axis=1).sum() for corners in rectangles]
    assert not lone and list(lesson.models)[1 + np.argmax(areas)] == "Class switching"


def test_the_informative_features_lead_in_order(run):
    strong, medium, weak, *noise = run("importances").forest.feature_importances_
    assert strong > medium > weak > 2 * max(noise) and min(noise) > 0


def test_impurity_prefers_noise_and_permutation_does_not(run):
    lesson = run("misleading_importances")
    signal, *noise = lesson.shuffled.importances_mean
    assert lesson.forest.feature_importances_.argmax() == 3 and signal > 5 * np.abs(noise).max()


def test_the_edges_of_digits_count_for_nothing(run):
    lesson = run("pixel_importances")
    assert len(lesson.forest) == 1000 and lesson.heat[:, [0, 7]].sum() < 0.02


def test_finds_the_telling_pixel_in_a_folder_of_images(run, tmp_path):
    from PIL import Image

    generator = np.random.default_rng(0)
    for label, level in ("dark", 0), ("bright", 255):
        (folder := tmp_path / "images" / label).mkdir(parents=True)
        (folder / "notes.txt").write_text("not an image")
        for k in range(12):
            pixels = generator.integers(256, size=(3, 5), dtype=np.uint8)
            pixels[1, 4] = level
            Image.fromarray(pixels).convert(["L", "RGB", "RGBA", "LA"][k % 4]).save(
                folder / f"{k}.png"
            )
    lesson = run("pixel_importances", "images")
    assert lesson.printed.endswith("row 1, column 4\n")
    assert {round(float(image[1, 4]), 6) for image in lesson.images} == {0, 1}
    Image.new("RGB", (9, 9)).save(folder / "larger.jpg")
    for name in "images", "absent":
        with pytest.raises(SystemExit, match="all of one size"):
            run("pixel_importances", name)


def test_the_forest_completes_digits_better_than_a_tree_or_the_mean(run):
    lesson = run("multi_output")
    assert lesson.errors["extra trees"] < 0.7 * min(
        lesson.errors["one tree"], lesson.lower.var(0).mean()
    )


def test_naive_bayes_on_the_code_separates_the_circles(run):
    lesson = run("feature_map")
    assert lesson.accuracy > 0.97 and (lesson.code.sum(axis=1) == 50).all()
    assert abs(np.corrcoef(lesson.projected[:, 0], lesson.y)[0, 1]) > 0.8


def test_most_votes_stop_early_and_few_change(run):
    lesson = run("stopping_early")
    assert np.median(lesson.asked["anytime"]) <= 12 and lesson.asked["certain"].min() == 501
    assert lesson.changed["certain"] == 0 and max(lesson.changed.values()) <= 3


@pytest.mark.skipif(not any(map(shutil.which, ["cc", "gcc", "clang"])), reason="no C compiler")
def test_c_agrees_with_python(run):
    assert run("export_to_c").printed == "C and Python agree on 600 of 600\n"


def test_the_export_ends_well_without_a_compiler(run, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert "no C compiler" in run("export_to_c").printed
    assert "moons_predict" in Path("moons.h").read_text(encoding="utf-8")


def test_four_tables_tell_no_two_methods_apart(run):
    lesson = run("study")
    assert all(name in lesson.printed for name in [*lesson.methods, *lesson.tables])
    errors = dict(zip(lesson.methods, lesson.result.values["error"].mean(axis=(0, 2)), strict=True))
    assert errors["oblique forest"] < errors["bagging"] < 0.2


def test_the_compressed_forest_errs_less_and_has_no_votes(run):
    lesson = run("small_or_independent")
    assert lesson.error < min(error for size, error in lesson.plain if size <= 2048)
    assert "independent" in lesson.printed
