<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="chokepoint" tests="1" failures="0" errors="0">
  <testsuite name="chokepoint" tests="1" failures="0" errors="0" time="0.000">
    <testcase name="run" classname="chokepoint"></testcase>
    <system-out>There is no verdict: too little was measured.</system-out>
  </testsuite>
</testsuites>
