<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="chokepoint" tests="1" failures="0" errors="0">
  <testsuite name="chokepoint" tests="1" failures="0" errors="0" time="36.000">
    <testcase name="run" classname="chokepoint"></testcase>
    <system-out>Ceiling: 8.4 req/s, set by the CPU of standby-1.&#xA;confidence: medium&#xA;used up by the requests on standby-1, from shop.py:41&#xA;would help: add an index&#xA;CREATE INDEX CONCURRENTLY ON public.&#34;Products&#34; (tenant_id, lower(&#34;displayName&#34;), created_at DESC) WHERE deleted_at IS NULL;&#xA;ANALYZE public.&#34;Products&#34;;&#xA;suspected dead-rows on standby-1 from search.py:7: Most rows of Products are dead.&#xA;VACUUM public.&#34;a  ``` b&#34;;</system-out>
  </testsuite>
</testsuites>
