"""Loaded into every Python process of a test command. It makes pytest and unittest, and so Django, write their results."""
import os
import sys

HERE = os.path.dirname(os.path.abspath(__file__))
REPORTERS = os.path.dirname(HERE)


class Report(object):
    """One runner's events, as package report reads them."""

    def __init__(self):
        import json
        import re
        import subprocess

        os.environ["ERRAND_REPORTING"] = "1"
        script = '. "$0/reporter.sh"; new_report events; printf %s "$report"'
        self.path = subprocess.check_output(["/bin/sh", "-c", script, REPORTERS], cwd=STARTED).decode()
        with open(os.path.join(REPORTERS, "names"), "rb") as file:
            names = file.read().decode("utf-8")
        with open(os.path.join(REPORTERS, "files"), "rb") as file:
            files = [name for name in file.read().decode("utf-8").split("/") if name]
        named = re.compile((names or ".*") + "$", re.S).match
        self.wanted = lambda name, file: named(name) and (not files or os.path.basename(file) in files)
        self.narrowed = bool(names or files)
        # Tests may replace any of these, and may fork.
        self.dumps, self.append, self.getpid, self.pid = json.dumps, os.write, os.getpid, os.getpid()
        self.file = os.open(self.path, os.O_WRONLY | os.O_APPEND)

    def write(self, event, **fields):
        if self.getpid() == self.pid:
            fields["output"] = fields.get("output", "")[-4000:]
            self.append(self.file, (self.dumps(dict(fields, event=event)) + "\n").encode())

    def hold(self):
        """Keeps the runner's failure from its script, as reporter.sh does."""
        with open(self.path + ".held", "w") as file:
            file.write("1\n")


def is_taken():
    return "ERRAND_REPORTING" in os.environ


def watch_pytest(config_module):
    create = config_module.PytestPluginManager.__init__

    def create_with_plugin(manager, *args, **keywords):
        create(manager, *args, **keywords)
        if not is_taken():
            manager.register(pytest_plugin(config_module.hookimpl), "errand-reporter")

    config_module.PytestPluginManager.__init__ = create_with_plugin


def pytest_plugin(hookimpl):
    def named(node):
        """Names a test as pytest's own JUnit report does."""
        path, bracket, parameters = node.partition("[")
        parts = path.split("::")
        module = parts[0].replace("/", ".")
        dotted = [module[:-3] if module.endswith(".py") else module] + parts[1:]
        return dict(id=node, suite=".".join(dotted[:-1]), name=dotted[-1] + bracket + parameters,
                    declared=dotted[-1], variant=bracket + parameters, source=parts[0])

    class Plugin(object):
        report = None

        @hookimpl(tryfirst=True)
        def pytest_configure(self, config):
            lists = ("collectonly", "help", "version", "markers", "showfixtures")
            if not is_taken() and not any(getattr(config.option, name, False) for name in lists):
                self.report = Report()
                config.option.continue_on_collection_errors = True

        def pytest_collection_modifyitems(self, items):
            if self.report and self.report.narrowed:
                items[:] = [item for item in items if self.report.wanted(named(item.nodeid)["declared"], item.nodeid.partition("::")[0])]

        def pytest_collectreport(self, report):
            if not self.report or report.passed:
                return
            test = named(report.nodeid)
            if report.failed:
                self.report.write("unloaded", suite=(test["suite"] + "." + test["name"]).strip("."), output=str(report.longrepr))
            else:
                self.report.write("skip", **test)

        def pytest_runtest_logstart(self, nodeid):
            if self.report:
                self.report.write("start", **named(nodeid))

        def pytest_runtest_logreport(self, report):
            if not self.report:
                return
            if report.failed:
                crash = getattr(report.longrepr, "reprcrash", None)
                self.report.write("fail", output=str(report.longrepr), message=getattr(crash, "message", ""), **named(report.nodeid))
            elif report.skipped or report.passed and report.when == "call":
                self.report.write("skip" if report.skipped else "pass", **named(report.nodeid))

        @hookimpl(trylast=True)
        def pytest_sessionfinish(self, session):
            if not self.report:
                return
            stopped = session.shouldstop or getattr(session, "shouldfail", False) or int(session.exitstatus) in (2, 3) and "it was interrupted"
            self.report.write("end", message="pytest stopped early: %s" % stopped if stopped else "")
            if session.exitstatus == 1:
                self.report.hold()
            if session.exitstatus == 1 or session.exitstatus == 5 and self.report.narrowed:
                session.exitstatus = 0

    return Plugin()


def watch_unittest(runner_module):
    run = runner_module.TextTestRunner.run

    def run_reported(runner, suite):
        if is_taken():
            return run(runner, suite)
        report, make = Report(), runner._makeResult
        if report.narrowed:
            narrow(suite, report.wanted)
        runner._makeResult = lambda: listen(make(), report)
        try:
            result = run(runner, suite)
        finally:
            del runner._makeResult
            del os.environ["ERRAND_REPORTING"]  # A program may run one suite after another.
        report.write("end", message="unittest stopped early" if result.shouldStop else "")
        if not result.wasSuccessful():
            report.hold()
            result.failures, result.errors, result.unexpectedSuccesses = [], [], []
        return result

    runner_module.TextTestRunner.run = run_reported


def is_unloaded(test):
    return type(test).__name__ in ("_FailedTest", "ModuleImportFailure")


def file_of(test):
    return getattr(sys.modules.get(type(test).__module__), "__file__", None) or ""


def narrow(suite, wanted):
    tests = getattr(suite, "_tests", [])
    for test in tests:
        narrow(test, wanted)
    tests[:] = [t for t in tests if hasattr(t, "_tests") or is_unloaded(t) or wanted(t.id().rpartition(".")[2], file_of(t))]


def listen(result, report):
    import traceback

    places = {}

    def named(test):
        suite, _, name = test.id().rpartition(".")
        file = file_of(test)
        source = os.path.relpath(file, STARTED) if file else ".."
        if suite.startswith("__main__"):
            suite = os.path.splitext(source)[0].replace("/", ".") + suite[len("__main__"):]
        return dict(id=str(places.get(test.id(), 0)) + test.id(), suite=suite, name=name, declared=name,
                    source="" if source.startswith("..") else source)

    def start(test):
        places[test.id()] = places.get(test.id(), 0) + 1
        if not is_unloaded(test):
            report.write("start", **named(test))

    def whole(test):
        """Returns the class or module whose set-up a stand-in such as "setUpClass (a.B)" is about."""
        return test.id().rpartition("(")[2].rstrip(")") if type(test).__name__ == "_ErrorHolder" else ""

    def fail(test, error=None):
        output = "".join(traceback.format_exception(*error)) if error else "It was expected to fail, and passed."
        if is_unloaded(test):
            report.write("unloaded", suite=test._testMethodName, output=output)
        elif whole(test):
            report.write("crashed", suite=whole(test), output=output)
        else:
            message = traceback.format_exception_only(*error[:2])[-1] if error else ""
            report.write("fail", output=output, message=message, **named(test))

    def skip(test, _):
        if whole(test):
            report.write("skip", suite=whole(test), name="(all)")
        else:
            report.write("skip", **named(test.test_case if type(test).__name__ == "_SubTest" else test))

    listeners = dict(
        startTest=start, addSuccess=lambda test: report.write("pass", **named(test)), addFailure=fail, addError=fail,
        addUnexpectedSuccess=fail, addSkip=skip, addExpectedFailure=skip,
        addSubTest=lambda test, _, error: error and fail(test, error))

    def both(listener, method):
        def call(*args, **keywords):
            listener(*(args + tuple(keywords.values())))
            return method(*args, **keywords)
        return call

    for name, listener in listeners.items():
        if hasattr(result, name):
            setattr(result, name, both(listener, getattr(result, name)))
    return result


def watch_task_runner(_):
    """Hands this module on to the environments that tox, nox and Hatch start, which get few variables."""
    import subprocess

    create = subprocess.Popen.__init__

    def create_with_path(process, *args, **keywords):
        env = keywords.get("env")
        if env is not None and not is_taken() and HERE not in env.get("PYTHONPATH", ""):
            keywords["env"] = dict(env, PYTHONPATH=os.pathsep.join(filter(None, [HERE, env.get("PYTHONPATH")])))
        create(process, *args, **keywords)

    subprocess.Popen.__init__ = create_with_path


class Finder(object):
    """Calls a watcher once its module has been imported, so that nothing is imported for its sake."""

    watchers = {"_pytest.config": watch_pytest, "unittest.runner": watch_unittest,
                "tox": watch_task_runner, "nox": watch_task_runner, "hatch": watch_task_runner}

    def find_spec(self, name, path=None, target=None):
        watcher = self.watchers.pop(name, None)
        if not watcher:
            return None
        import importlib.util

        spec = importlib.util.find_spec(name)
        self.watchers[name] = watcher
        if spec and type(spec.loader).__name__ == "SourceFileLoader":
            execute = spec.loader.exec_module

            def execute_and_watch(module):
                execute(module)
                watcher(module)

            spec.loader.exec_module = execute_and_watch
        return spec


def chain():
    """Runs the sitecustomize that this folder's hides, if there is one."""
    for folder in sys.path:
        path = os.path.join(folder, "sitecustomize.py")
        if folder != HERE and os.path.isfile(path):
            with open(path, "rb") as file:
                code = compile(file.read(), path, "exec")
            exec(code, dict(__name__="sitecustomize", __file__=path))
            return


if sys.version_info >= (3, 5) and not is_taken():
    STARTED = os.getcwd()
    sys.meta_path.insert(0, Finder())
