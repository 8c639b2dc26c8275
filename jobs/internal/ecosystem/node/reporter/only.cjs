// Loaded into the processes of a runner that gives each test file its own. It ends those whose file is not in question.
// Such a runner's results do not always say which file has a test, so the file is known by the name in its text.
'use strict';
const fs = require('fs'), path = require('path'), env = process.env;
const read = name => fs.readFileSync(path.join(__dirname, '..', name), 'utf8');

function isInQuestion(file) {
  const names = read('names'), files = read('files').split('/').filter(Boolean);
  if (files.length) return files.includes(path.basename(file));
  return new RegExp(names).test(fs.readFileSync(file, 'utf8').replace(/\\(['"`])/g, '$1'));
}
exports.isInQuestion = isInQuestion;

if ((env.NODE_TEST_CONTEXT || env.TAP_CHILD_ID) && process.argv[1] && require('worker_threads').isMainThread) {
  env.NODE_OPTIONS = env.NODE_OPTIONS.split('--require=' + __filename).join('').trim();
  if (!env.NODE_OPTIONS) delete env.NODE_OPTIONS;
  if (fs.existsSync(process.argv[1]) && !isInQuestion(process.argv[1])) {
    if (env.TAP_CHILD_ID) fs.writeSync(1, 'TAP version 13\n1..0 # not in question\n');
    process.exit(0);
  }
}
