<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="chokepoint" tests="1" failures="0" errors="0">
  <testsuite name="chokepoint" tests="1" failures="0" errors="0" time="36.000">
    <testcase name="run" classname="chokepoint"></testcase>
    <system-out>Ceiling: 93 req/s, set by one row of stock (sku = 42). POST /checkout is 8% of the requests and holds the row for 134 ms: 1 / (8% × 134 ms) = 93 req/s.&lt;script&gt;document.title=&#34;broken&#34;&lt;/script&gt;&lt;img src=x&gt;&#34;&#39;|[a](b)*c*�[2J�]0;x����� �&#xA;confidence: medium&lt;script&gt;document.title=&#34;broken&#34;&lt;/script&gt;&lt;img src=x&gt;&#34;&#39;|[a](b)*c*�[2J�]0;x����� �&#xA;used up by background &#34;&lt;script&gt;document.title=&#34;broken&#34;&lt;/script&gt;&lt;img src=x&gt;&#34;&#39;|[a](b)*c*�[2J�]0;x����� �&#34;&#xA;could also be pool&lt;script&gt;document.title=&#34;broken&#34;&lt;/script&gt;&lt;img src=x&gt;&#34;&#39;|[a](b)*c*�[2J�]0;x����� � on &lt;script&gt;document.title=&#34;broken&#34;&lt;/script&gt;&lt;img src=x&gt;&#34;&#39;|[a](b)*c*�[2J�]0;x����� �: double the pool: if that is the limit, throughput rises&lt;script&gt;document.title=&#34;broken&#34;&lt;/script&gt;&lt;img src=x&gt;&#34;&#39;|[a](b)*c*�[2J�]0;x����� �</system-out>
  </testsuite>
</testsuites>
