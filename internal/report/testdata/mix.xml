<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="chokepoint" tests="1" failures="0" errors="0">
  <testsuite name="chokepoint" tests="1" failures="0" errors="0" time="36.000">
    <testcase name="run" classname="chokepoint"></testcase>
    <system-out>Ceiling: 93 req/s, set by one row of stock (sku = 42). POST /checkout is 8% of the requests and holds the row for 134 ms: 1 / (8% × 134 ms) = 93 req/s.&#xA;confidence: medium&#xA;starved: 2 of 16 users got no reply.&#xA;used up by POST /checkout&#xA;could also be pool: double the pool: if that is the limit, throughput rises</system-out>
  </testsuite>
</testsuites>
