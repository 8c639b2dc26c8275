// A Jest reporter that writes JUnit XML, which Jest cannot do by itself.
const fs = require('fs'), path = require('path');
const xml = text => String(text).replace(/\x1b\[[0-9;]*m|[\x00-\x08\x0b-\x1f]/g, '')
  .replace(/[<>&"]/g, c => `&#${c.charCodeAt(0)};`);
const outcome = test => test.status === 'passed' ? ''
  : test.status === 'failed' ? `<failure>${xml(test.failureMessages.join('\n'))}</failure>` : '<skipped/>';
module.exports = class {
  onRunComplete(_, run) {
    const suites = run.testResults.map(suite => {
      const file = xml(path.relative(process.cwd(), suite.testFilePath));
      const testcase = (name, body) => `<testcase classname="${file}" file="${file}" name="${name}">${body}</testcase>`;
      const cases = suite.testResults.map(test => testcase(xml(test.fullName), outcome(test)));
      if (suite.testExecError) cases.push(testcase(file, `<error>${xml(suite.failureMessage)}</error>`));
      return `<testsuite name="${file}">${cases.join('\n')}</testsuite>`;
    });
    fs.writeFileSync(process.env.ERRAND_JUNIT_FILE, `<testsuites>${suites.join('\n')}</testsuites>\n`);
  }
};
