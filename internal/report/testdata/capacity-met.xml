<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="chokepoint" tests="1" failures="0" errors="0">
  <testsuite name="chokepoint" tests="1" failures="0" errors="0" time="36.000">
    <testcase name="capacity" classname="chokepoint">
      <system-out>Capacity: at least 65 req/s, which meets the goal of 50.</system-out>
    </testcase>
    <system-out>Capacity: at least 65 req/s, which meets the goal of 50.&#xA;50 req/s: held&#xA;65 req/s: held&#xA;Ceiling: 93 req/s, set by one row of stock.</system-out>
  </testsuite>
</testsuites>
