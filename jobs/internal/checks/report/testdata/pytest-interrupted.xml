<?xml version="1.0" encoding="utf-8"?><testsuites><testsuite name="pytest" errors="1" failures="0" skipped="0" tests="1" time="0.630" timestamp="2026-12-25T03:41:51.397208" hostname="vm"><testcase classname="" name="tests.test_b" time="0.000"><error message="collection failure">ImportError while importing test module '/workspace/tests/test_b.py'.
Hint: make sure your test modules/packages have valid Python names.
Traceback:
/usr/lib/python3.11/importlib/__init__.py:126: in import_module
    return _bootstrap._gcd_import(name[level:], package, level)
tests/test_b.py:1: in &lt;module&gt;
    from gone import thing
E   ModuleNotFoundError: No module named 'gone'</error></testcase></testsuite></testsuites>