<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="chokepoint" tests="3" failures="3" errors="0">
  <testsuite name="chokepoint" tests="3" failures="3" errors="0" time="36.000">
    <testcase name="p95 &lt; 20ms" classname="chokepoint">
      <failure message="46.6 ms at 16 users">46.6 ms at 16 users</failure>
    </testcase>
    <testcase name="p99 &lt; 30ms" classname="chokepoint">
      <failure message="46.6 ms at 16 users">46.6 ms at 16 users</failure>
    </testcase>
    <testcase name="max &lt; 40ms" classname="chokepoint">
      <failure message="46.6 ms at 16 users">46.6 ms at 16 users</failure>
    </testcase>
    <system-out>No ceiling was reached: the service answered 16 users, at 360 req/s.&#xA;confidence: high&#xA;threshold failed: p95 &lt; 20ms: 46.6 ms at 16 users&#xA;threshold failed: p99 &lt; 30ms: 46.6 ms at 16 users (and 1 more)&#xA;backlog: outbox grew by 2 a second at 16 users, to 70. This throughput cannot last.&#xA;2 stalls: No reply came. It began at second 16. That was the longest.&#xA;failures: 10% of the requests at 16 users: HTTP 500 × 400&#xA;drift: 16 users: p95 rose from 20 ms in the step&#39;s first third to 60 ms in its last&#xA;stalled at 16 users for 4 s from second 16&#xA;drift at 16 users: p95 rose from 20 ms in the step&#39;s first third to 60 ms in its last&#xA;worst moment at 16 users: p95 900 ms for 1 s from second 21 (09:30:21 UTC), against 46.6 ms over the step</system-out>
  </testsuite>
</testsuites>
