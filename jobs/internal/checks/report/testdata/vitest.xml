<?xml version="1.0" encoding="UTF-8" ?>
<testsuites name="vitest tests" tests="4" failures="2" errors="0" time="1.008">
    <testsuite name="test/a.test.mjs" timestamp="2026-12-25T04:01:09.813Z" hostname="vm" tests="3" failures="1" errors="0" skipped="1" time="0.009966204">
        <testcase classname="test/a.test.mjs" name="outer &gt; passes" time="0.000663259">
        </testcase>
        <testcase classname="test/a.test.mjs" name="outer &gt; fails" time="0.00828027">
            <failure message="expected 1 to be 2 // Object.is equality" type="AssertionError">
AssertionError: expected 1 to be 2 // Object.is equality

- Expected
+ Received

- 2
+ 1

 ❯ test/a.test.mjs:2:79
            </failure>
        </testcase>
        <testcase classname="test/a.test.mjs" name="outer &gt; skipped" time="0">
            <skipped/>
        </testcase>
    </testsuite>
    <testsuite name="test/b.test.mjs" timestamp="2026-12-25T04:01:09.839Z" hostname="vm" tests="1" failures="1" errors="0" skipped="0" time="0">
        <testcase classname="test/b.test.mjs" name="test/b.test.mjs" time="0">
            <failure message="Failed to load url ./gone.mjs (resolved id: ./gone.mjs) in /workspace/test/b.test.mjs. Does the file exist?" type="Error">
Error: Failed to load url ./gone.mjs (resolved id: ./gone.mjs) in /workspace/test/b.test.mjs. Does the file exist?
 ❯ loadAndTransform node_modules/vite/dist/node/chunks/dep-BK3b2jBa.js:51969:17
            </failure>
        </testcase>
    </testsuite>
</testsuites>
