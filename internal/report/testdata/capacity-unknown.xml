<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="chokepoint" tests="2" failures="0" errors="2">
  <testsuite name="chokepoint" tests="2" failures="0" errors="2" time="36.000">
    <testcase name="capacity" classname="chokepoint">
      <error message="The capacity is not known: too little was measured.">The capacity is not known: too little was measured.</error>
    </testcase>
    <testcase name="goal of 50 req/s" classname="chokepoint">
      <error message="the search ended before it could tell">the search ended before it could tell</error>
    </testcase>
    <system-out>The capacity is not known: too little was measured.&#xA;Ceiling: 93 req/s, set by one row of stock.</system-out>
  </testsuite>
</testsuites>
