<?php
// PHP runs this before every script of a test command. PHPUnit is started by its path, so no shim would see it.
(static function () {
    $args = $_SERVER['argv'] ?? [''];
    if (getenv('ERRAND_REPORTING') !== false || !preg_match('/^(?:(?:simple-)?phpunit|pest|paratest)(?:-[\d.]+)?(?:\.phar)?$/', basename($args[0]))
        || preg_grep('/^--(?:version|help|list-|migrate-|generate-|check-version|atleast-version|warm-)/', $args)) {
        return;
    }
    putenv('ERRAND_REPORTING=1');
    $_SERVER['ERRAND_REPORTING'] = '1';
    $folder = dirname(__DIR__);
    $report = shell_exec('. ' . escapeshellarg("$folder/reporter.sh") . ' && new_report junit && printf %s "$report"');

    $written = $report;
    foreach ($args as $i => $arg) {
        if (preg_match('/^--log-junit(?:=(.+))?$/', $arg, $found)) {
            $written = $found[1] ?? $args[$i + 1] ?? $report;
        }
    }
    if ($written === $report) {
        array_splice($args, 1, 0, ['--log-junit', $report]);
    } else {
        $written = $written[0] === '/' ? $written : getcwd() . "/$written";
        is_file($written) && unlink($written);
    }
    $names = file_get_contents("$folder/names");
    // A class of tests is named after its file.
    $classes = str_replace('/', '|', preg_quote(str_replace('.php', '', file_get_contents("$folder/files"))));
    if (($names !== '' || $classes !== '') && !preg_grep('/^--filter/', $args)) {
        array_splice($args, 1, 0, ['--filter', $names === '' ? "/\\b($classes)::/" : '/::' . str_replace('/', '\/', $names) . '/']);
    }
    $_SERVER['argv'] = $GLOBALS['argv'] = $args;
    $_SERVER['argc'] = $GLOBALS['argc'] = count($args);

    $process = getmypid();
    $finish = static function () use ($report, $written, $process) {
        if (getmypid() !== $process) {
            return;
        }
        $results = is_file($written) ? file_get_contents($written) : '';
        file_put_contents($report, $results);
        if (preg_match('/<(?:failure|error)\b/', $results)) {
            file_put_contents("$report.held", "1\n");
            exit(0);
        }
    };
    // Registered from within another, it runs after all of the project's own.
    register_shutdown_function('register_shutdown_function', $finish);
})();
