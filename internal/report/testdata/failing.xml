<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="chokepoint" tests="1" failures="0" errors="0">
  <testsuite name="chokepoint" tests="1" failures="0" errors="0" time="36.000">
    <testcase name="run" classname="chokepoint"></testcase>
    <system-out>No request succeeded.&#xA;failures: 100% of the requests at 4 users: HTTP 500 × 1,197, timeout × 3</system-out>
  </testsuite>
</testsuites>
