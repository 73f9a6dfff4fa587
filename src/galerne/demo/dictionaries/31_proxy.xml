<?xml version="1.0" encoding="utf-8"?>
<!-- The web proxy of a gateway, and the filter behind it. Turning the proxy off closes both families. -->
<creole>
  <files>
    <service servicelist="proxy">squid</service>
    <file name="/etc/squid/squid.conf" filelist="proxy"/>
    <package>e2guardian</package>
    <service servicelist="filter">e2guardian</service>
    <file name="/etc/e2guardian/e2guardian.conf" filelist="filter"/>
  </files>
  <variables>
    <family name="Services">
      <variable name="proxy_enabled" type="oui/non" description="Run a web proxy">
        <value>oui</value>
      </variable>
    </family>
    <family name="Proxy" icon="globe">
      <variable name="proxy_port" type="port" description="Port">
        <value>3128</value>
      </variable>
      <variable name="proxy_url" type="web_address" description="Address given to browsers"/>
      <variable name="proxy_cache_size" type="number" description="Disk cache, in MB">
        <value>2048</value>
      </variable>
      <variable name="proxy_bypass" type="domain" description="Domains reached directly" multi="True"/>
      <variable name="proxy_parent" type="domain" description="Parent proxy" mode="expert"/>
      <variable name="filter_enabled" type="oui/non" description="Filter the web">
        <value>oui</value>
      </variable>
      <variable name="proxy_auth" type="string" description="Authentication">
        <value>none</value>
      </variable>
      <variable name="proxy_directory" type="domain" description="Directory server" mandatory="True"/>
      <variable name="proxy_bind_password" type="password" description="Password of the reading account"/>
    </family>
    <family name="Web filter" icon="filter">
      <variable name="filter_categories" type="string" description="Blocked categories" multi="True">
        <value>malware</value>
        <value>phishing</value>
      </variable>
      <variable name="filter_allowed" type="domain" description="Domains that are always allowed" multi="True"/>
      <variable name="filter_safe_search" type="oui/non" description="Force safe search">
        <value>non</value>
      </variable>
      <variable name="filter_message" type="string" description="Text of the block page">
        <value>This site is blocked.</value>
      </variable>
      <variable name="filter_lists_url" type="web_address" description="Source of the lists" mode="expert">
        <value>https://lists.example.org/categories.tar.gz</value>
      </variable>
    </family>
    <separators>
      <separator name="proxy_auth">Users</separator>
    </separators>
  </variables>
  <constraints>
    <check name="valid_differ" target="proxy_port">
      <param type="eole">ssh_port</param>
    </check>
    <auto name="concat" target="proxy_url">
      <param>http://</param>
      <param type="eole">lan_ip</param>
      <param>:</param>
      <param type="eole">proxy_port</param>
    </auto>
    <check name="valid_entier" target="proxy_cache_size">
      <param name="mini">0</param>
      <param name="maxi">500000</param>
    </check>
    <check name="valid_entier" target="proxy_cache_size" level="warning">
      <param name="mini">0</param>
      <param name="maxi">50000</param>
    </check>
    <fill name="calc_multi_val" target="proxy_bypass">
      <param type="eole">domain</param>
    </fill>
    <check name="valid_enum" target="proxy_auth">
      <param>['none', 'ldap', 'kerberos']</param>
    </check>
    <condition name="disabled_if_in" source="proxy_auth">
      <param>none</param>
      <target>proxy_directory</target>
      <target>proxy_bind_password</target>
    </condition>
    <condition name="mandatory_if_in" source="proxy_auth">
      <param>ldap</param>
      <target>proxy_bind_password</target>
    </condition>
    <condition name="disabled_if_in" source="proxy_enabled">
      <param>non</param>
      <target type="family">proxy</target>
      <target type="filelist">proxy</target>
      <target type="servicelist">proxy</target>
    </condition>
    <check name="valid_enum" target="filter_categories">
      <param>['malware', 'phishing', 'adult', 'gambling', 'games', 'social', 'streaming']</param>
    </check>
    <condition name="disabled_if_in" source="filter_enabled">
      <param>non</param>
      <target type="family">web_filter</target>
      <target type="filelist">filter</target>
      <target type="servicelist">filter</target>
    </condition>
  </constraints>
  <help>
    <variable name="filter_categories">Extend this list rather than replace it, so that later additions still reach you.</variable>
  </help>
</creole>
