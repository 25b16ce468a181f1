import itertools
import subprocess
import sys
import time

from spatialfocus.runtime.threads import thread_map


def test_thread_map_keeps_order_and_reads_little_ahead():
    numbers = itertools.count()

    def slowly(number):
        time.sleep(0.01 * (number % 3 == 0))
        return 2 * number

    assert list(itertools.islice(thread_map(slowly, numbers, threads=3), 5)) == [0, 2, 4, 6, 8]
    assert next(numbers) < 12


def test_a_cached_kernel_sees_a_change_in_a_constant_of_another_module(tmp_path):
    (tmp_path / "outer.py").write_text(
        "from spatialfocus.runtime.kernels import kernel\nimport inner\nfrom inner import A\n"
        "@kernel\ndef outer():\n    return A + inner.B[0]\n"
    )
    for a, b in ((1, 1), (22, 1), (22, 333)):
        (tmp_path / "inner.py").write_text(f"A, B = {a}, ({b},)\n")
        program = [sys.executable, "-c", "import outer; print(outer.outer())"]
        assert int(subprocess.check_output(program, cwd=tmp_path)) == a + b


def test_a_cached_kernel_sees_a_change_in_a_kernel_that_it_calls(tmp_path):
    header = "from spatialfocus.runtime.kernels import kernel\n"
    (tmp_path / "outer.py").write_text(
        f"{header}from inner import inner\n@kernel\ndef outer():\n    return inner()\n"
    )
    for value in (1, 22):
        (tmp_path / "inner.py").write_text(f"{header}@kernel\ndef inner():\n    return {value}\n")
        program = [sys.executable, "-c", "import outer; print(outer.outer())"]
        assert int(subprocess.check_output(program, cwd=tmp_path)) == value
