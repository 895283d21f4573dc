<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="chokepoint" tests="3" failures="1" errors="0">
  <testsuite name="chokepoint" tests="3" failures="1" errors="0" time="36.000">
    <testcase name="p95{checkout} &lt; 300ms" classname="chokepoint">
      <system-out>282 ms at 72 req/s</system-out>
    </testcase>
    <testcase name="capacity &gt;= 220 req/s" classname="chokepoint">
      <failure message="the highest rate that held was 72 req/s">the highest rate that held was 72 req/s</failure>
    </testcase>
    <testcase name="capacity" classname="chokepoint">
      <system-out>Capacity: 72 req/s, short of the goal of 220. At 78 req/s, checkout breaks p95{checkout} &lt; 300ms.</system-out>
    </testcase>
    <system-out>Capacity: 72 req/s, short of the goal of 220.&#xA;At 78 req/s, checkout breaks p95{checkout} &lt; 300ms.&#xA;At 78 req/s requests wait for one row of stock.&#xA;It is held for 84% of the time.&#xA;used up by checkout, from shop.py:88: UPDATE tenant_config SET next_tour = next_tour + ? WHERE tenant_key = $1 RETURNING next_tour&#xA;confidence: high&#xA;1. move the payment out of the transaction; reaches about 130 req/s (likely 110 to 160); tried: 42 req/s (interval 37.8 to 46.2) against 8.4 without it; that is the throughput at any latency&#xA;2. index the search; reaches about 180 req/s (likely 150 to 230)&#xA;CREATE INDEX CONCURRENTLY ON public.&#34;Products&#34; (tenant_id, lower(&#34;displayName&#34;), created_at DESC) WHERE deleted_at IS NULL;&#xA;ANALYZE public.&#34;Products&#34;;&#xA;3. run 2 replicas; reaches about 260 req/s (likely 225 to 310); needs more hardware&#xA;These three changes should reach 220 req/s.&#xA;Replicas alone would not.&#xA;at the goal: 2 replicas; a pool of 7 connections in each; 12 connections from the pooler; 14 connections to the server, which allows 97&#xA;23 req/s: held&#xA;46 req/s: held&#xA;65 req/s: held&#xA;72 req/s: held&#xA;78 req/s: breaks p95{checkout} &lt; 300ms: 394 ms&#xA;100 req/s: breaks p95{checkout} &lt; 300ms: 6.36 s&#xA;Ceiling: 93 req/s, set by one row of stock.</system-out>
  </testsuite>
</testsuites>
