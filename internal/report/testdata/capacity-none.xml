<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="chokepoint" tests="1" failures="1" errors="0">
  <testsuite name="chokepoint" tests="1" failures="1" errors="0" time="36.000">
    <testcase name="capacity" classname="chokepoint">
      <failure message="Even 2 req/s fails.">Even 2 req/s fails.</failure>
    </testcase>
    <system-out>Even 2 req/s fails.&#xA;2 req/s: breaks p95{checkout} &lt; 300ms: 1.97 s&#xA;Ceiling: 93 req/s, set by one row of stock.</system-out>
  </testsuite>
</testsuites>
