// Reporters for the runners that are libraries, and may be started by any program. Each is given the module that holds
// its core, and a function that begins a report, or returns nothing if another runner has this process.
'use strict';
const { relative, describe, named } = require('./events.cjs');

exports.mocha = (loaded, begin, names, files) => {
  const Runner = loaded.Runner || loaded;
  if (!Runner.prototype || !Runner.prototype.run) return;
  const run = Runner.prototype.run;
  const titles = test => test.parent ? titles(test.parent).concat(test.title) : [];
  const fileOf = test => test.file || test.parent && fileOf(test.parent);
  const nameOf = test => named(relative(fileOf(test)), titles(test));
  const watch = (runner, write) => {
    let current, count = 0, total = 0, bailed = false;
    const seen = new Set();
    const tell = (event, test, more) => {
      seen.add(test);
      write(Object.assign(nameOf(test), { event, id: test === current ? String(count) : '' }, more));
    };
    runner.on('test', test => {
      if (current && test.currentRetry && test.currentRetry() > 0) return void (current = test);
      current = test;
      count++;
      tell('start', test);
    });
    runner.on('pass', test => tell('pass', test));
    runner.on('pending', test => tell('skip', test));
    runner.on('fail', (test, error) => {
      bailed = bailed || runner.suite.bail();
      if (test.type === 'test') return tell('fail', test, describe(error));
      if (test.type !== 'hook') return write(Object.assign({ event: 'crashed', suite: 'uncaught errors' }, describe(error)));
      // A hook that fails takes the rest of its group with it.
      let lost = 0;
      test.parent.eachTest(other => {
        if (other.state || other.pending || seen.has(other) && other !== current) return;
        lost++;
        tell('fail', other, describe(error));
      });
      if (!lost) tell('fail', test, describe(error));
    });
    runner.on('end', () => write({ event: 'end', message: bailed && seen.size < total ? 'Mocha stopped at its first failure' : '' }));
    runner.suite.eachTest(() => total++);
  };
  Runner.prototype.run = function () {
    const write = begin('events');
    if (write && (names || files.length)) {
      const wanted = new RegExp('^' + (names || '[^]*') + '$');
      const inFiles = test => !files.length || files.includes(require('path').basename(fileOf(test) || ''));
      const narrow = suite => {
        suite.tests = suite.tests.filter(test => wanted.test(test.title) && inFiles(test));
        suite.suites.forEach(narrow);
      };
      narrow(this.suite);
    }
    if (write) {
      // With --bail the first test that proves a change would hide all the others.
      const goOn = suite => suite.bail(false).suites.forEach(goOn);
      goOn(this.suite);
      watch(this, write);
    }
    return run.apply(this, arguments);
  };
};

// Tape's own output has a line for each assertion. This has one result for each test.
exports.tape = (Results, begin, names) => {
  const watch = Results.prototype._watch;
  if (!watch) return;
  const titles = new WeakMap(), open = new Set();
  let write, owner, count = 0;
  Results.prototype._watch = function (test) {
    if (!owner) {
      owner = this;
      write = begin('tape', () => open.size || write({ event: 'end' }));
    }
    // The tests inside one are known only once it runs, so they are looked for in its text.
    if (write && owner === this && names && !titles.has(test) && !new RegExp(names).test(`${test.name}\n${test._cb}`.replace(/\\(['"`])/g, '$1'))) {
      test._skip = true;
    }
    if (write && owner === this) {
      const own = (titles.get(test) || []).concat(String(test.name)), id = String(++count);
      const tell = (event, more) => write(Object.assign(named('', own), { event, id }, more));
      const lenient = result => result.todo || test._todo;
      let began = false;
      open.add(test);
      test.prependListener('test', child => titles.set(child, own));
      test.once('prerun', () => {
        began = true;
        if (test._skip) return tell('skip');
        tell('start');
      });
      test.on('result', result => {
        if (typeof result === 'string' || result.ok || lenient(result)) return;
        const { inspect } = require('util');
        const values = 'expected' in result ? `\nexpected: ${inspect(result.expected)}\nactual: ${inspect(result.actual)}` : '';
        tell('fail', { output: `${result.name}${values}\n${result.error && result.error.stack || ''}` });
      });
      test.once('end', () => {
        open.delete(test);
        tell(test._skip || test._todo || !began ? 'skip' : 'pass');
      });
    }
    return watch.apply(this, arguments);
  };
};
