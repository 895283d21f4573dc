<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="chokepoint" tests="1" failures="0" errors="0">
  <testsuite name="chokepoint" tests="1" failures="0" errors="0" time="36.000">
    <testcase name="run" classname="chokepoint"></testcase>
    <system-out>No limit is named: the top step stalled.&#xA;stall: No reply came. It began at second 16.&#xA;stalled at 16 users for 4 s from second 16</system-out>
  </testsuite>
</testsuites>
