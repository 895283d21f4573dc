<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="chokepoint" tests="5" failures="2" errors="0">
  <testsuite name="chokepoint comparison" tests="2" failures="1" errors="0">
    <testcase name="baseline" classname="chokepoint comparison">
      <system-out>8.4 req/s</system-out>
    </testcase>
    <testcase name="new" classname="chokepoint comparison">
      <failure message="Throughput fell by 30%.">Throughput fell by 30%.</failure>
    </testcase>
    <system-out>Throughput fell by 30%.</system-out>
  </testsuite>
  <testsuite name="chokepoint requests" tests="3" failures="1" errors="0">
    <testcase name="orders &lt;b&gt;" classname="chokepoint requests">
      <failure message="p95 went from 13 ms to 62 ms; statements went from 2 to 41; more of SELECT * FROM items WHERE a || b = ?">p95 went from 13 ms to 62 ms; statements went from 2 to 41; more of SELECT * FROM items WHERE a || b = ?</failure>
    </testcase>
    <testcase name="search" classname="chokepoint requests"></testcase>
    <testcase name="export" classname="chokepoint requests">
      <system-out>only the new run has it</system-out>
    </testcase>
  </testsuite>
</testsuites>
