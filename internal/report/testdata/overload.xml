<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="chokepoint" tests="1" failures="0" errors="0">
  <testsuite name="chokepoint" tests="1" failures="0" errors="0" time="36.000">
    <testcase name="run" classname="chokepoint"></testcase>
    <system-out>Ceiling: 200 req/s, set by the service.&#xA;failures: 86% of the requests at 1,600 req/s offered: dropped unsent × 12,000</system-out>
  </testsuite>
</testsuites>
