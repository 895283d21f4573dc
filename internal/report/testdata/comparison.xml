<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="chokepoint" tests="2" failures="1" errors="0">
  <testsuite name="chokepoint comparison" tests="2" failures="1" errors="0">
    <testcase name="baseline" classname="chokepoint comparison">
      <system-out>8.4 req/s</system-out>
    </testcase>
    <testcase name="new" classname="chokepoint comparison">
      <failure message="Throughput fell by 30%.">Throughput fell by 30%.</failure>
    </testcase>
    <system-out>Throughput fell by 30%.</system-out>
  </testsuite>
</testsuites>
