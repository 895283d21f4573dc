<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="chokepoint" tests="2" failures="1" errors="0">
  <testsuite name="chokepoint" tests="2" failures="1" errors="0" time="36.000">
    <testcase name="p95 &lt; 500ms" classname="chokepoint">
      <failure message="2.01 s at 16 users">2.01 s at 16 users</failure>
    </testcase>
    <testcase name="failed &lt; 1%" classname="chokepoint">
      <system-out>0%</system-out>
    </testcase>
    <system-out>Ceiling: 8.4 req/s, set by one row of tenant_config (tenant_key = &#39;ACME&#39;). Each request holds it for 119 ms, across 87 more statements: 1 / 119 ms = 8.4 req/s.&#xA;threshold failed: p95 &lt; 500ms: 2.01 s at 16 users&#xA;backlog: outbox grew by 2 a second, to 70.&#xA;move the UPDATE last; predicted: about 45 req/s (likely 30 to 60); tried: 42 req/s (interval 37.8 to 46.2) against 8.4 without it&#xA;turn JIT off; predicted: about 45 req/s (likely 30 to 60); tried: mean latency 12 ms against 30 ms without it; the rate is met, so throughput cannot show a gain&#xA;raise work_mem; predicted: about 45 req/s (likely 30 to 60); tried: 9.1 req/s (interval 8.19 to 10) against 8.4 without it, which is within noise&#xA;index the orders; predicted: about 45 req/s (likely 30 to 60); tried: no gain, 8.5 req/s (interval 7.65 to 9.35) against 8.4 without it&#xA;step 2: make the report cheaper; predicted: about 45 req/s (likely 30 to 60); tried: at most 90 req/s (interval 81 to 99) against 42 without it; that is an upper bound&#xA;not kept: add a pooler; predicted: about 45 req/s (likely 30 to 60); tried: a loss, 60 req/s (interval 54 to 66) against 90 without it</system-out>
  </testsuite>
</testsuites>
