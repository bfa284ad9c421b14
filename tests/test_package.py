import ast
import subprocess
import sys
from collections import Counter
from pathlib import Path

import foretape as ft

SOURCES = {path: path.read_text() for path in Path(ft.__file__).parent.rglob("*.py")}


def test_a_folder_does_not_hide_the_function_of_its_name():
    code = "import foretape.backtest.folds, foretape as ft; ft.Classifier, ft.Audit, ft.backtest, ft.classify, ft.audit"
    code += "; assert all(map(callable, (ft.backtest, ft.classify, ft.audit)))"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_no_public_class_name_is_used_twice():
    classes = [node for text in SOURCES.values() for node in ast.parse(text).body if isinstance(node, ast.ClassDef)]
    names = Counter(node.name for node in classes if not node.name.startswith("_"))
    assert [name for name, count in names.items() if count > 1] == []


def test_no_logic_reads_module_paths():
    assert [path.name for path, text in SOURCES.items() if "__module__" in text] == []
