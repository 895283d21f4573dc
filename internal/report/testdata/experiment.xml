<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="chokepoint" tests="7" failures="1" errors="1">
  <testsuite name="chokepoint experiment" tests="5" failures="0" errors="1">
    <testcase name="baseline" classname="chokepoint experiment">
      <system-out>8.4 req/s</system-out>
    </testcase>
    <testcase name="two replicas" classname="chokepoint experiment">
      <system-out>8.57 req/s</system-out>
    </testcase>
    <testcase name="late update" classname="chokepoint experiment">
      <system-out>39.5 req/s</system-out>
    </testcase>
    <testcase name="pooler" classname="chokepoint experiment">
      <system-out>6.72 req/s</system-out>
    </testcase>
    <testcase name="swarm" classname="chokepoint experiment">
      <error message="its apply command ended with status 1">its apply command ended with status 1</error>
    </testcase>
    <system-out>late update raises throughput from 8.4 to 39.5 req/s. Two replicas change nothing, as predicted.</system-out>
  </testsuite>
  <testsuite name="baseline" tests="2" failures="1" errors="0" time="36.000">
    <testcase name="p95 &lt; 500ms" classname="baseline">
      <failure message="2.01 s at 16 users">2.01 s at 16 users</failure>
    </testcase>
    <testcase name="failed &lt; 1%" classname="baseline">
      <system-out>0%</system-out>
    </testcase>
    <system-out>Ceiling: 8.4 req/s, set by one row of tenant_config (tenant_key = &#39;ACME&#39;). Each request holds it for 119 ms, across 87 more statements: 1 / 119 ms = 8.4 req/s.&#xA;threshold failed: p95 &lt; 500ms: 2.01 s at 16 users&#xA;backlog: outbox grew by 2 a second, to 70.</system-out>
  </testsuite>
</testsuites>
