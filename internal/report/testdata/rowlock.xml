<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="chokepoint" tests="2" failures="1" errors="0">
  <testsuite name="chokepoint" tests="2" failures="1" errors="0" time="36.000">
    <testcase name="p95 &lt; 500ms" classname="chokepoint">
      <failure message="2.01 s at 16 users">2.01 s at 16 users</failure>
    </testcase>
    <testcase name="failed &lt; 1%" classname="chokepoint">
      <system-out>0%</system-out>
    </testcase>
    <system-out>Ceiling: 8.4 req/s, set by one row of tenant_config (tenant_key = &#39;ACME&#39;). Each request holds it for 119 ms, across 87 more statements: 1 / 119 ms = 8.4 req/s.&#xA;threshold failed: p95 &lt; 500ms: 2.01 s at 16 users&#xA;backlog: outbox grew by 2 a second, to 70.</system-out>
  </testsuite>
</testsuites>
