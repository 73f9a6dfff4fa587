<?xml version="1.0" encoding="utf-8"?>
<!-- The main interface, name resolution and static routes. -->
<creole>
  <files>
    <service>systemd-networkd</service>
    <file name="/etc/systemd/network/10-main.network"/>
    <file name="/etc/resolv.conf"/>
  </files>
  <variables>
    <family name="Network" icon="network">
      <variable name="interface" type="string" description="Interface" mode="expert">
        <value>eth0</value>
      </variable>
      <variable name="ip_method" type="string" description="Addressing" mode="basic">
        <value>statique</value>
      </variable>
      <variable name="ip_address" type="ip" description="IP address" mandatory="True" mode="basic"/>
      <variable name="netmask" type="netmask" description="Netmask" mode="basic">
        <value>255.255.255.0</value>
      </variable>
      <variable name="gateway" type="ip" description="Default gateway" mandatory="True" mode="basic"/>
      <variable name="network" type="network" description="Network address"/>
      <variable name="broadcast" type="broadcast" description="Broadcast address"/>
      <variable name="prefix_length" type="string" description="Prefix length"/>
      <variable name="cidr" type="cidr" description="Address with its prefix"/>
      <variable name="mtu" type="number" description="Largest packet, in bytes">
        <value>1500</value>
      </variable>
      <variable name="mac_address" type="mac" description="MAC address to present" mode="expert"/>
      <variable name="dns_servers" type="ip" description="DNS servers" multi="True" mandatory="True"/>
      <variable name="dns_search" type="domain" description="Search domains" multi="True"/>
    </family>
    <family name="Static routes" mode="expert" icon="route">
      <variable name="route_network" type="network" description="Destination" multi="True"/>
      <variable name="route_netmask" type="netmask" description="Netmask">
        <value>255.255.255.0</value>
      </variable>
      <variable name="route_gateway" type="ip" description="Through"/>
      <variable name="route_metric" type="number" description="Metric">
        <value>100</value>
      </variable>
    </family>
    <separators>
      <separator name="dns_servers">Name resolution</separator>
    </separators>
  </variables>
  <constraints>
    <check name="valid_regexp" target="interface">
      <param name="exp_reg">[a-z][a-z0-9.]{1,14}$</param>
      <param name="err_msg">must be an interface name such as eth0 or enp1s0</param>
    </check>
    <check name="valid_enum" target="ip_method">
      <param>['statique', 'dhcp']</param>
    </check>
    <auto name="auto_eth" target="ip_address">
      <param type="eole">interface</param>
      <param name="condition">dhcp</param>
      <param name="parametre" type="eole">ip_method</param>
    </auto>
    <auto name="auto_netmask" target="netmask">
      <param type="eole">interface</param>
      <param name="condition">dhcp</param>
      <param name="parametre" type="eole">ip_method</param>
    </auto>
    <check name="valid_ipnetmask" target="netmask">
      <param type="eole">ip_address</param>
    </check>
    <auto name="auto_defaultgw_ip" target="gateway">
      <param type="eole">ip_method</param>
    </auto>
    <auto name="calc_network" target="network">
      <param type="eole">ip_address</param>
      <param type="eole">netmask</param>
    </auto>
    <auto name="calc_broadcast" target="broadcast">
      <param type="eole">ip_address</param>
      <param type="eole">netmask</param>
    </auto>
    <auto name="calc_classe" target="prefix_length">
      <param type="eole">netmask</param>
    </auto>
    <auto name="concat" target="cidr">
      <param type="eole">ip_address</param>
      <param>/</param>
      <param type="eole">prefix_length</param>
    </auto>
    <check name="valid_in_network" target="gateway">
      <param type="eole">network</param>
      <param type="eole">netmask</param>
    </check>
    <check name="valid_differ" target="gateway">
      <param type="eole">ip_address</param>
    </check>
    <check name="valid_entier" target="mtu">
      <param name="mini">576</param>
      <param name="maxi">9000</param>
    </check>
    <fill name="calc_multi_val" target="dns_search">
      <param type="eole">domain</param>
    </fill>
    <group master="route_network">
      <slave>route_netmask</slave>
      <slave>route_gateway</slave>
      <slave>route_metric</slave>
    </group>
    <fill name="calc_val" target="route_gateway">
      <param type="eole">gateway</param>
    </fill>
    <check name="valid_networknetmask" target="route_netmask">
      <param type="eole">route_network</param>
    </check>
  </constraints>
  <help>
    <family name="Network">The main interface. On a gateway, it is the one that faces outside.</family>
    <variable name="ip_method">With 'dhcp', the address, the netmask and the gateway come from the server's report. 'statique' is Creole's word for a fixed address.</variable>
    <variable name="gateway">Usually given by the site. It must be in the network of the server.</variable>
    <variable name="mtu">Lower it on links that add headers: 1492 for PPPoE, 1400 through a tunnel.</variable>
    <variable name="mac_address">For providers that only answer a known card.</variable>
    <variable name="route_gateway">The default gateway, unless the row says otherwise.</variable>
  </help>
</creole>
