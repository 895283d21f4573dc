<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="chokepoint" tests="7" failures="1" errors="5">
  <testsuite name="chokepoint experiment" tests="5" failures="0" errors="5">
    <testcase name="baseline&lt;script&gt;document.title=&#34;broken&#34;&lt;/script&gt;&lt;img src=x&gt;&#34;&#39;|[a](b)*c*�[2J�]0;x����� �" classname="chokepoint experiment">
      <error message="&lt;script&gt;document.title=&#34;broken&#34;&lt;/script&gt;&lt;img src=x&gt;&#34;&#39;|[a](b)*c*�[2J�]0;x����� �">&lt;script&gt;document.title=&#34;broken&#34;&lt;/script&gt;&lt;img src=x&gt;&#34;&#39;|[a](b)*c*�[2J�]0;x����� �</error>
    </testcase>
    <testcase name="two replicas&lt;script&gt;document.title=&#34;broken&#34;&lt;/script&gt;&lt;img src=x&gt;&#34;&#39;|[a](b)*c*�[2J�]0;x����� �" classname="chokepoint experiment">
      <error message="&lt;script&gt;document.title=&#34;broken&#34;&lt;/script&gt;&lt;img src=x&gt;&#34;&#39;|[a](b)*c*�[2J�]0;x����� �">&lt;script&gt;document.title=&#34;broken&#34;&lt;/script&gt;&lt;img src=x&gt;&#34;&#39;|[a](b)*c*�[2J�]0;x����� �</error>
    </testcase>
    <testcase name="late update&lt;script&gt;document.title=&#34;broken&#34;&lt;/script&gt;&lt;img src=x&gt;&#34;&#39;|[a](b)*c*�[2J�]0;x����� �" classname="chokepoint experiment">
      <error message="&lt;script&gt;document.title=&#34;broken&#34;&lt;/script&gt;&lt;img src=x&gt;&#34;&#39;|[a](b)*c*�[2J�]0;x����� �">&lt;script&gt;document.title=&#34;broken&#34;&lt;/script&gt;&lt;img src=x&gt;&#34;&#39;|[a](b)*c*�[2J�]0;x����� �</error>
    </testcase>
    <testcase name="pooler&lt;script&gt;document.title=&#34;broken&#34;&lt;/script&gt;&lt;img src=x&gt;&#34;&#39;|[a](b)*c*�[2J�]0;x����� �" classname="chokepoint experiment">
      <error message="&lt;script&gt;document.title=&#34;broken&#34;&lt;/script&gt;&lt;img src=x&gt;&#34;&#39;|[a](b)*c*�[2J�]0;x����� �">&lt;script&gt;document.title=&#34;broken&#34;&lt;/script&gt;&lt;img src=x&gt;&#34;&#39;|[a](b)*c*�[2J�]0;x����� �</error>
    </testcase>
    <testcase name="swarm&lt;script&gt;document.title=&#34;broken&#34;&lt;/script&gt;&lt;img src=x&gt;&#34;&#39;|[a](b)*c*�[2J�]0;x����� �" classname="chokepoint experiment">
      <error message="its apply command ended with status 1&lt;script&gt;document.title=&#34;broken&#34;&lt;/script&gt;&lt;img src=x&gt;&#34;&#39;|[a](b)*c*�[2J�]0;x����� �">its apply command ended with status 1&lt;script&gt;document.title=&#34;broken&#34;&lt;/script&gt;&lt;img src=x&gt;&#34;&#39;|[a](b)*c*�[2J�]0;x����� �</error>
    </testcase>
    <system-out>late update raises throughput from 8.4 to 39.5 req/s. Two replicas change nothing, as predicted.&lt;script&gt;document.title=&#34;broken&#34;&lt;/script&gt;&lt;img src=x&gt;&#34;&#39;|[a](b)*c*�[2J�]0;x����� �</system-out>
  </testsuite>
  <testsuite name="baseline&lt;script&gt;document.title=&#34;broken&#34;&lt;/script&gt;&lt;img src=x&gt;&#34;&#39;|[a](b)*c*�[2J�]0;x����� �" tests="2" failures="1" errors="0" time="36.000">
    <testcase name="p95 &lt; 500ms&lt;script&gt;document.title=&#34;broken&#34;&lt;/script&gt;&lt;img src=x&gt;&#34;&#39;|[a](b)*c*�[2J�]0;x����� �" classname="baseline&lt;script&gt;document.title=&#34;broken&#34;&lt;/script&gt;&lt;img src=x&gt;&#34;&#39;|[a](b)*c*�[2J�]0;x����� �">
      <failure message="2.01 s at 16 users&lt;script&gt;document.title=&#34;broken&#34;&lt;/script&gt;&lt;img src=x&gt;&#34;&#39;|[a](b)*c*�[2J�]0;x����� �">2.01 s at 16 users&lt;script&gt;document.title=&#34;broken&#34;&lt;/script&gt;&lt;img src=x&gt;&#34;&#39;|[a](b)*c*�[2J�]0;x����� �</failure>
    </testcase>
    <testcase name="failed &lt; 1%&lt;script&gt;document.title=&#34;broken&#34;&lt;/script&gt;&lt;img src=x&gt;&#34;&#39;|[a](b)*c*�[2J�]0;x����� �" classname="baseline&lt;script&gt;document.title=&#34;broken&#34;&lt;/script&gt;&lt;img src=x&gt;&#34;&#39;|[a](b)*c*�[2J�]0;x����� �">
      <system-out>0%&lt;script&gt;document.title=&#34;broken&#34;&lt;/script&gt;&lt;img src=x&gt;&#34;&#39;|[a](b)*c*�[2J�]0;x����� �</system-out>
    </testcase>
    <system-out>Ceiling: 8.4 req/s, set by one row of tenant_config (tenant_key = &#39;ACME&#39;). Each request holds it for 119 ms, across 87 more statements: 1 / 119 ms = 8.4 req/s.&lt;script&gt;document.title=&#34;broken&#34;&lt;/script&gt;&lt;img src=x&gt;&#34;&#39;|[a](b)*c*�[2J�]0;x����� �&#xA;confidence: &lt;script&gt;document.title=&#34;broken&#34;&lt;/script&gt;&lt;img src=x&gt;&#34;&#39;|[a](b)*c*�[2J�]0;x����� �&#xA;used up by background &#34;&lt;script&gt;document.title=&#34;broken&#34;&lt;/script&gt;&lt;img src=x&gt;&#34;&#39;|[a](b)*c*�[2J�]0;x����� �&#34;, from &lt;script&gt;document.title=&#34;broken&#34;&lt;/script&gt;&lt;img src=x&gt;&#34;&#39;|[a](b)*c*�[2J�]0;x����� �&#xA;would help: move the UPDATE to just before COMMIT&lt;script&gt;document.title=&#34;broken&#34;&lt;/script&gt;&lt;img src=x&gt;&#34;&#39;|[a](b)*c*�[2J�]0;x����� �&#xA;&lt;script&gt;document.title=&#34;broken&#34;&lt;/script&gt;&lt;img src=x&gt;&#34;&#39;|[a](b)*c*�[2J�]0;x����� �&#xA;would help: take the number from a sequence&lt;script&gt;document.title=&#34;broken&#34;&lt;/script&gt;&lt;img src=x&gt;&#34;&#39;|[a](b)*c*�[2J�]0;x����� �&#xA;&lt;script&gt;document.title=&#34;broken&#34;&lt;/script&gt;&lt;img src=x&gt;&#34;&#39;|[a](b)*c*�[2J�]0;x����� �&#xA;round-trips&lt;script&gt;document.title=&#34;broken&#34;&lt;/script&gt;&lt;img src=x&gt;&#34;&#39;|[a](b)*c*�[2J�]0;x����� � on &lt;script&gt;document.title=&#34;broken&#34;&lt;/script&gt;&lt;img src=x&gt;&#34;&#39;|[a](b)*c*�[2J�]0;x����� � from &lt;script&gt;document.title=&#34;broken&#34;&lt;/script&gt;&lt;img src=x&gt;&#34;&#39;|[a](b)*c*�[2J�]0;x����� �: A request runs INSERT INTO stops 87 times, a round trip each.&lt;script&gt;document.title=&#34;broken&#34;&lt;/script&gt;&lt;img src=x&gt;&#34;&#39;|[a](b)*c*�[2J�]0;x����� �&#xA;&lt;script&gt;document.title=&#34;broken&#34;&lt;/script&gt;&lt;img src=x&gt;&#34;&#39;|[a](b)*c*�[2J�]0;x����� �</system-out>
  </testsuite>
</testsuites>
