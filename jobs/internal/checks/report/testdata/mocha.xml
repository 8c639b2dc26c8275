<testsuite name="Mocha Tests" tests="3" failures="0" errors="1" skipped="1" timestamp="Fri, 25 Dec 2026 04:01:11 GMT" time="0.007">
<testcase classname="outer" name="passes" file="/workspace/m/a.js" time="0"/>
<testcase classname="outer" name="fails" file="/workspace/m/a.js" time="0"><failure>no
Error: no
    at Context.&#x3C;anonymous&#x3E; (m/a.js:1:76)
    at process.processImmediate (node:internal/timers:483:21)</failure></testcase>
<testcase classname="outer" name="pending" file="/workspace/m/a.js" time="0"><skipped/></testcase>
</testsuite>
