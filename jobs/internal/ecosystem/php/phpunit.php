#!/usr/bin/env php
<?php
// Starts the sandbox's own PHPUnit, with the libraries on the include path for those that Composer did not install.
fwrite(STDERR, "Composer did not install PHPUnit, so the sandbox's own PHPUnit and libraries stand in.\n");
set_include_path(get_include_path() . ':/usr/share/php');
$manifest = json_decode(file_get_contents('composer.json'), true);
require getcwd() . '/' . ($manifest['config']['vendor-dir'] ?? 'vendor') . '/autoload.php';
spl_autoload_register(function ($class) {
    for ($folder = strtr($class, '\\', '/'); $folder !== '.'; $folder = dirname($folder)) {
        $loader = stream_resolve_include_path("$folder/autoload.php");
        if ($loader && !in_array($loader, get_included_files(), true)) {
            require $loader;
            return;
        }
    }
});
// Debian lists each package's loader, which also has the functions that no class would bring in.
$required = ($manifest['require'] ?? []) + ($manifest['require-dev'] ?? []);
foreach (glob('/usr/share/pkg-php-tools/autoloaders/*') as $list) {
    foreach (file($list) as $line) {
        $words = preg_split('/\s+/', trim($line));
        if (count($words) === 3 && isset($required["$words[0]/$words[1]"]) && stream_resolve_include_path($words[2])) {
            require_once $words[2];
        }
    }
}
foreach (explode(':', getenv('PATH')) as $folder) {
    if (is_file("$folder/phpunit") && realpath("$folder/phpunit") !== __FILE__) {
        require "$folder/phpunit";
        break;
    }
}
