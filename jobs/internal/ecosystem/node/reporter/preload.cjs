// Loaded into every Node process of a test command. Where the process is a runner, this makes it report.
'use strict';
const fs = require('fs'), path = require('path'), Module = require('module');
const reporters = path.dirname(__dirname);
const read = name => fs.readFileSync(path.join(reporters, name), 'utf8');
const wantedFiles = () => read('files').split('/').filter(Boolean);
const spawn = (script, args, options) => require('child_process').spawnSync('/bin/sh',
  ['-c', '. "$0/reporter.sh"; ' + script, reporters].concat(args), options);
const has = (args, pattern) => args.some(arg => pattern.test(arg));
const beforeDashes = (args, more) => {
  const end = args.includes('--') ? args.indexOf('--') : args.length;
  return args.slice(0, end).concat(more, args.slice(end));
};
const without = (args, flags) => args.filter((arg, i) => !flags.includes(arg.split('=')[0]) && !flags.includes(args[i - 1]));

// leaveIfUnaffected ends a runner that starts in a project which the change cannot affect.
function leaveIfUnaffected() {
  const here = path.relative(read('start').trim(), process.cwd());
  if (read('left-out').split('\n').some(folder => folder && folder === here)) {
    fs.writeSync(2, `Errand left out the tests of ${here}, which the change cannot affect.\n`);
    process.exit(0);
  }
}

// leaveIfOnlyLinting ends a linter in a run that asks about a few tests. It has had its say in the full one.
function leaveIfOnlyLinting(script, args) {
  const isLinter = /\/node_modules\/(eslint|xo|standard|prettier|oxlint|tsd)\/(dist\/)?(bin|cli)\b/.test(script);
  if (isLinter && (read('names') || wantedFiles().length) && !has(args, /^(--fix|--write|-w|--stdin.*)$/) &&
    (!script.includes('/prettier/') || has(args, /^(-c|--check|-l|--list-different)$/))) {
    process.exit(0);
  }
}

// stepAside gives the tests the environment that they would have had.
function stepAside() {
  const env = process.env;
  env.ERRAND_REPORTING = '1';
  env.NODE_OPTIONS = (env.NODE_OPTIONS || '').split('--require=' + __filename).join('').trim();
  if (!env.NODE_OPTIONS) delete env.NODE_OPTIONS;
}

// restart runs a runner in place of this process, with arguments in which REPORT stands for its report.
const REPORT = '@errand-report@';
function restart(how, format, args) {
  leaveIfUnaffected();
  stepAside();
  const report = String(spawn('new_report "$1"; printf %s "$report"', [format]).stdout);
  Object.assign(process.env, { ERRAND_REPORT: report, ERRAND_EVENTS: path.join(__dirname, 'events.cjs') });
  if (['tap', 'node-tap'].includes(format) && (read('names') || wantedFiles().length)) {
    process.env.NODE_OPTIONS = `${process.env.NODE_OPTIONS || ''} --require=${__dirname}/only.cjs`.trim();
  }
  const call = [report, process.execPath].concat(args.map(arg => arg.split(REPORT).join(report)));
  const { status } = spawn(`report=$1; shift; ${how} "$@"`, call, { stdio: 'inherit' });
  process.exit(status === null ? 1 : status);
}

// testFiles lists those below a folder that node --test takes when it is given none.
function testFiles(folder) {
  const extension = process.features.typescript ? /\.[cm]?[jt]s$/ : /\.[cm]?js$/;
  return fs.readdirSync(folder, { withFileTypes: true }).flatMap(entry => {
    const file = path.join(folder, entry.name);
    if (entry.isDirectory()) return /^(node_modules$|\.)/.test(entry.name) ? [] : testFiles(file);
    return entry.isFile() && extension.test(file) && /(^|\/)test(\/|(-[^/]+)?\.\w+$)|[._-]test\.\w+$/.test(file) ? [file] : [];
  });
}

// keepToFiles spares node --test a process for each file that is not in question. It leaves folders and globs to only.cjs.
function keepToFiles(args) {
  if (!read('names') && !wantedFiles().length) return args;
  const { isInQuestion } = require('./only.cjs');
  const isOperand = (arg, i) => !arg.startsWith('-') && !/^(-r|--require|--import|--(experimental-)?loader|--test-reporter(-destination)?)$/.test(args[i - 1]);
  const isFile = (arg, i) => !/^-(?!-test$)[^=]*$/.test(args[i - 1]) && fs.existsSync(arg) && fs.statSync(arg).isFile();
  if (!args.some(isOperand)) return args.concat(testFiles('.').filter(isInQuestion));
  const kept = args.filter((arg, i) => !isOperand(arg, i) || !isFile(arg, i) || isInQuestion(arg));
  return args.some((arg, i) => isOperand(arg, i) && isFile(arg, i) && kept.includes(arg)) ? kept : args;
}

// ownRunner adds a reporter to a call of node --test, and keeps what that would have printed.
function ownRunner(args) {
  const all = args.concat((process.env.NODE_OPTIONS || '').split(' '));
  const count = flag => all.filter(arg => arg.split('=')[0] === flag).length;
  const more = [];
  if (!count('--test-reporter')) more.push('--test-reporter=' + (parseInt(process.versions.node) < 23 ? 'tap' : 'spec'));
  // Reporters and destinations pair up in order, and those of NODE_OPTIONS come first.
  const early = count('--test-reporter') && !has(args, /^--test-reporter(=|$)/), shown = '--test-reporter-destination=stdout';
  const bare = !count('--test-reporter-destination');
  if (bare && (early || more.length)) more.push(shown);
  more.push('--test-reporter=tap', '--test-reporter-destination=' + REPORT);
  if (bare && !more.includes(shown)) more.push(shown);
  return more.concat(keepToFiles(args));
}

// filters narrow Jest and Vitest, which match a pattern against a test's name after those of its groups.
function filters(args) {
  const names = read('names'), files = wantedFiles();
  if (!names && !files.length || has(args, /^(-t|--testNamePattern|--test-name-pattern)(=|$)/)) return { flags: [], files: [] };
  return { flags: (names ? [`--testNamePattern=${names}$`] : []).concat('--passWithNoTests'), files };
}

// Each program is known by the end of its path. It returns how to restart it, or nothing if this call runs no tests.
const programs = [
  [/\/(jest(-cli)?\/bin\/jest\.js|react-scripts\/scripts\/test\.js)$/, args => {
    if (has(args, /^--(listTests|showConfig|clearCache|init)$/)) return;
    const { flags, files } = filters(args);
    const shown = has(args, /^--reporters(=|$)/) ? [] : ['--reporters=default'];
    const paths = has(args, /^--runTestsByPath$/) ? [] : files.map(file => file.replace(/[^\w]/g, '.'));
    return ['run_writing', 'events', paths.concat(beforeDashes(args, flags.concat(shown, `--reporters=${__dirname}/jest.cjs`)))];
  }],
  [/\/vitest\/vitest\.mjs$/, args => {
    if (['bench', 'list', 'init'].includes(args[0])) return;
    const { flags, files } = filters(args);
    const shown = has(args, /^--reporter(=|$)/) ? [] : ['--reporter=default'];
    const own = args.filter(arg => !flags.length || arg !== '--passWithNoTests');
    return ['run_writing', 'events', beforeDashes(own, flags.concat(shown, `--reporter=${__dirname}/vitest.mjs`, files))];
  }],
  [/\/ava\/(entrypoints\/)?cli\.m?js$/, args => {
    if (['debug', 'reset-cache'].includes(args[0])) return;
    const titles = has(args, /^(-m|--match)(=|$)/) ? [] : read('names').slice(1, -1).match(/(\\.|[^\\|])+/g) || [];
    const flags = titles.map(title => '--match=' + title.replace(/\\(.)/g, '$1').replace(/^!|\\/g, '*'));
    return ['run_printing', 'ava', beforeDashes(args.filter(arg => !/^(-v|--verbose|-t|--tap)$/.test(arg)), flags.concat('--tap'))];
  }],
  [/\/tap\/(bin\/run\.js|dist\/\w+\/run\.m?js)$/, (args, script) => {
    if (/^(build|plugin|report|config|list|versions?|replay|-)$/.test(args[0] || '')) return;
    // Old releases wrap the output of files that run at once in braces, which is not TAP.
    const inTurn = script.endsWith('/bin/run.js') ? ['--jobs=1'] : [];
    return ['run_printing', 'node-tap', beforeDashes(args, ['--reporter=tap'].concat(inTurn))];
  }],
  [/\/borp\/borp\.js$/, args => {
    const shown = has(args, /^(-r|--reporter)(=|$)/) ? [] : ['--reporter=spec'];
    return ['run_writing', 'tap', beforeDashes(args, shown.concat('--reporter=tap:' + REPORT))];
  }],
  [/\/tsx\/dist\/cli\.m?js$/, args => args.includes('--test') && ['run_writing', 'tap', ownRunner(args)]],
];

// begin starts the report of a runner in this process, and holds back its failure as reporter.sh does.
function begin(format, atExit) {
  if (process.env.ERRAND_REPORTING) return;
  leaveIfUnaffected();
  stepAside();
  const report = String(spawn('new_report "$1"; printf %s "$report"', [format], { cwd: started }).stdout);
  const { writeFileSync } = fs, { emit, reallyExit } = process;
  const hold = code => {
    if (atExit) atExit();
    atExit = null;
    if (Number(code)) writeFileSync(report + '.held', code + '\n');
    return 0;
  };
  process.reallyExit = code => reallyExit.call(process, hold(code));
  process.emit = function (event, code) {
    const heard = emit.apply(this, arguments);
    if (event === 'exit') process.exitCode = hold(process.exitCode === undefined ? code : process.exitCode);
    return heard;
  };
  return require('./events.cjs').writer(report);
}

function watchLibraries() {
  const load = Module.prototype.load;
  Module.prototype.load = function (file) {
    const result = load.apply(this, arguments);
    const library = /\/(mocha)\/lib\/runner\.c?js$|\/(tape)\/lib\/results\.js$/.exec(file);
    if (library) require('./libraries.cjs')[library[1] || library[2]](this.exports, begin, read('names'), wantedFiles());
    return result;
  };
}

// keepShims undoes Yarn's putting a node of its own ahead of the shim.
function keepShims() {
  const { prototype } = require('child_process').ChildProcess, start = prototype.spawn;
  prototype.spawn = function (options) {
    options.envPairs = options.envPairs.map(pair => pair.startsWith('PATH=')
      ? `PATH=${pair.slice(5).split(':').map(dir => /\/(yarn--|xfs-)[^/]*$/.test(dir) ? `${reporters}/bin:${dir}` : dir).join(':')}` : pair);
    return start.call(this, options);
  };
}

function preload() {
  let script = process.argv[1] || '';
  try {
    script = fs.realpathSync(script);
  } catch (_) {
    // It names no file, so it is none of the programs.
  }
  const args = process.argv.slice(2);
  leaveIfOnlyLinting(script, args);
  for (const [pattern, adjust] of programs) {
    const call = pattern.test(script) && !has(args, /^(--help|--version)$/) && adjust(args, script);
    if (call) restart(call[0], call[1], process.execArgv.concat(process.argv[1], call[2]));
  }
  // What these take to be affected differs from one tree to the next, and the base has no change at all.
  if (/\/nx\/(dist\/)?bin\/nx\.js$/.test(script) && args[0] === 'affected') {
    process.argv.splice(2, args.length, 'run-many', ...without(args.slice(1), ['--base', '--head']));
  } else if (/\/turbo\/bin\/turbo$/.test(script)) {
    process.argv.splice(2, args.length, ...args.filter(arg => arg !== '--affected'));
  } else if (/yarn/.test(script)) {
    keepShims();
  }
  if (/\/mocha\/bin\/[^/]+$/.test(script) && has(args, /^(-p|--parallel)$/)) {
    // Its workers would each report a part, and hand no failure back.
    process.argv.splice(2, args.length, ...without(args.filter(arg => !/^(-p|--parallel)$/.test(arg)), ['-j', '--jobs']));
  }
  watchLibraries();
}

const started = process.cwd();
if (process.argv[1] === __filename) {
  // The shim hands over node --test, which loads nothing ahead of its work.
  restart('run_writing', 'tap', ownRunner(process.argv.slice(2)));
} else if (!['ERRAND_REPORTING', 'NODE_TEST_CONTEXT', 'MOCHA_WORKER_ID'].some(name => process.env[name]) &&
  !process.execArgv.includes('--test') && require('worker_threads').isMainThread) {
  preload();
}
