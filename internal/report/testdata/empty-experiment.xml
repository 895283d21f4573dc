<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="chokepoint" tests="0" failures="0" errors="0">
  <testsuite name="chokepoint experiment" tests="0" failures="0" errors="0">
    <system-out>The experiment has no conclusion: too little was measured.</system-out>
  </testsuite>
</testsuites>
