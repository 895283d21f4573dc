<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="chokepoint" tests="1" failures="0" errors="1">
  <testsuite name="chokepoint" tests="1" failures="0" errors="1" time="12.000">
    <testcase name="run" classname="chokepoint">
      <error message="The run was interrupted; this is what had been measured by then.">The run was interrupted; this is what had been measured by then.</error>
    </testcase>
    <system-out>The database is busy, but no one resource explains it. Watch for longer.</system-out>
  </testsuite>
</testsuites>
