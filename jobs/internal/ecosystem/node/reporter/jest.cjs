// A reporter for Jest.
'use strict';
const { relative, writer, named } = require('./events.cjs');
const events = { passed: 'pass', failed: 'fail' };

module.exports = class {
  onRunComplete(_, run) {
    const write = writer(process.env.ERRAND_REPORT);
    const order = suite => suite.testFilePath + (suite.displayName ? suite.displayName.name : '');
    for (const suite of run.testResults.slice().sort((a, b) => order(a) < order(b) ? -1 : 1)) {
      const file = relative(suite.testFilePath);
      for (const test of suite.testResults) {
        const result = { event: events[test.status] || 'skip', output: (test.failureMessages || []).join('\n') };
        write(Object.assign(named(file, test.ancestorTitles.concat(test.title)), result));
      }
      if (suite.testExecError) {
        write({ event: suite.testResults.length ? 'crashed' : 'unloaded', suite: file, output: suite.failureMessage });
      }
    }
    const stopped = run.wasInterrupted || run.testResults.length < run.numTotalTestSuites;
    write({ event: 'end', message: stopped ? 'Jest stopped before its last file' : '' });
  }
};
