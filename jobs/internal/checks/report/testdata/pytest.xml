<?xml version="1.0" encoding="utf-8"?><testsuites><testsuite name="pytest" errors="2" failures="1" skipped="2" tests="8" time="0.409" timestamp="2026-12-25T03:41:48.524633" hostname="vm"><testcase classname="" name="tests.test_b" time="0.000"><error message="collection failure">ImportError while importing test module '/workspace/tests/test_b.py'.
Hint: make sure your test modules/packages have valid Python names.
Traceback:
/usr/lib/python3.11/importlib/__init__.py:126: in import_module
    return _bootstrap._gcd_import(name[level:], package, level)
tests/test_b.py:1: in &lt;module&gt;
    from gone import thing
E   ModuleNotFoundError: No module named 'gone'</error></testcase><testcase classname="tests.test_a" name="test_pass" time="0.001" /><testcase classname="tests.test_a" name="test_fail" time="0.001"><failure message="assert 1 == 2">&gt;   def test_fail(): assert 1 == 2
E   assert 1 == 2

tests/test_a.py:3: AssertionError</failure></testcase><testcase classname="tests.test_a" name="test_skip" time="0.000"><skipped type="pytest.skip" message="later">/workspace/tests/test_a.py:4: later</skipped></testcase><testcase classname="tests.test_a" name="test_xfail" time="0.001"><skipped type="pytest.xfail" message="" /></testcase><testcase classname="tests.test_a" name="test_error" time="0.003"><error message="failed on setup with &quot;RuntimeError: fixture&quot;">@pytest.fixture
&gt;   def bad(): raise RuntimeError("fixture")
E   RuntimeError: fixture

tests/test_a.py:9: RuntimeError</error></testcase><testcase classname="tests.test_a.TestK" name="test_n[1]" time="0.001" /><testcase classname="tests.test_a.TestK" name="test_n[2]" time="0.001" /></testsuite></testsuites>