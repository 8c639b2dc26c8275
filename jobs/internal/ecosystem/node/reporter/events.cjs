// What the reporters for Node's runners share. They keep to syntax that old releases of Node read.
'use strict';
const fs = require('fs'), path = require('path');
const { appendFileSync } = fs, { stringify } = JSON; // Tests may replace these.
const start = process.cwd();

exports.relative = file => file ? path.relative(start, file) : '';
exports.describe = error => {
  const message = String(error && error.message || error), stack = String(error && error.stack || '');
  return { message, output: stack.includes(message) ? stack : message + '\n' + stack };
};
// writer returns a function that adds an event to a report, as package report reads them.
exports.writer = report => event => appendFileSync(report, stringify(event) + '\n');
// named gives the fields of a test, from its file and the titles of its groups and itself.
exports.named = (file, titles) => ({ suite: file, source: file, name: titles.join(' > '), declared: titles[titles.length - 1] });
