import subprocess
import sys
from pathlib import Path

from scripts.generate_types import ROOT, generated


def test_the_generated_types_are_up_to_date():
    stale = [path.name for path, text in generated().items() if not path.exists() or path.read_text("utf-8") != text]
    assert not stale, "run `python -m scripts.generate_types`"


def test_a_type_checker_knows_the_attributes_of_results(tmp_path):
    program = Path(tmp_path, "program.py")
    program.write_text(
        "import tb_ensemble_plugin as tbe\n"
        "logs = tbe.load('logs')\n"
        "reveal_type(logs.ensembles()[0].members[0].params)\n"
        "reveal_type(logs.epochs()[0].epochs[0].mean)\n"
        "logs.epochs()[0].tga\n"
    )
    said = subprocess.run([sys.executable, "-m", "mypy", program], cwd=ROOT, capture_output=True, text=True).stdout
    notes = [line.split(": ", 2)[2].replace("builtins.", "") for line in said.splitlines() if "program.py:" in line]
    assert notes[:2] == ['Revealed type is "int | None"', 'Revealed type is "float | None"']
    assert 'has no attribute "tga"' in notes[2]
