<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="chokepoint" tests="1" failures="0" errors="1">
  <testsuite name="chokepoint" tests="1" failures="0" errors="1" time="36.000">
    <testcase name="capacity" classname="chokepoint">
      <error message="The capacity is not known: too little was measured.">The capacity is not known: too little was measured.</error>
    </testcase>
    <system-out>The capacity is not known: too little was measured.&#xA;Ceiling: 93 req/s, set by one row of stock.</system-out>
  </testsuite>
</testsuites>
