<?xml version="1.0" encoding="utf-8"?>
<!-- A gateway: the inside network, its firewall and its DHCP server. -->
<creole>
  <files>
    <package>nftables</package>
    <service>nftables</service>
    <file name="/etc/nftables.conf"/>
    <package>kea-dhcp4-server</package>
    <service servicelist="dhcp">kea-dhcp4-server</service>
    <file name="/etc/kea/kea-dhcp4.conf" filelist="dhcp"/>
    <package>unbound</package>
    <service>unbound</service>
    <file name="/etc/unbound/unbound.conf"/>
  </files>
  <variables>
    <family name="Services">
      <variable name="dhcp_enabled" type="oui/non" description="Give addresses to the inside network">
        <value>oui</value>
      </variable>
    </family>
    <family name="Inside network" icon="network">
      <variable name="lan_interface" type="string" description="Interface" mode="expert">
        <value>eth1</value>
      </variable>
      <variable name="lan_ip" type="local_ip" description="Address of the gateway" mandatory="True"/>
      <variable name="lan_netmask" type="netmask" description="Netmask">
        <value>255.255.255.0</value>
      </variable>
      <variable name="lan_network" type="network" description="Network address"/>
      <variable name="lan_broadcast" type="broadcast" description="Broadcast address"/>
      <variable name="lan_mtu" type="number" description="Largest packet, in bytes" mode="expert"/>
      <variable name="vlan_id" type="number" description="VLAN" multi="True"/>
      <variable name="vlan_name" type="string" description="Name" mandatory="True"/>
      <variable name="vlan_ip" type="local_ip" description="Address of the gateway" mandatory="True"/>
      <variable name="vlan_netmask" type="netmask" description="Netmask">
        <value>255.255.255.0</value>
      </variable>
      <variable name="vlan_network" type="network" description="Network address"/>
    </family>
    <family name="Firewall" icon="shield">
      <variable name="firewall_policy" type="string" description="Traffic that no rule allows">
        <value>drop</value>
      </variable>
      <variable name="firewall_ping" type="oui/non" description="Answer pings from outside">
        <value>oui</value>
      </variable>
      <variable name="firewall_log_drops" type="boolean" description="Log dropped packets">
        <value>False</value>
      </variable>
      <variable name="firewall_out_ports" type="port" description="Ports that workstations may reach" multi="True">
        <value>80</value>
        <value>443</value>
      </variable>
      <variable name="firewall_max_connections" type="number" description="Connections tracked" mode="expert">
        <value>65536</value>
      </variable>
      <variable name="forward_port" type="port" description="Outside port" multi="True"/>
      <variable name="forward_host" type="local_ip" description="Inside host" mandatory="True"/>
      <variable name="forward_to_port" type="port" description="Inside port"/>
      <variable name="forward_protocol" type="string" description="Protocol">
        <value>tcp</value>
      </variable>
    </family>
    <family name="DHCP" icon="share">
      <variable name="dhcp_first_host" type="number" description="First host number of the pool">
        <value>100</value>
      </variable>
      <variable name="dhcp_pool_size" type="number" description="Addresses in the pool">
        <value>100</value>
      </variable>
      <variable name="dhcp_lease" type="number" description="Lease, in hours">
        <value>12</value>
      </variable>
      <variable name="dhcp_router" type="ip" description="Router given to clients"/>
      <variable name="dhcp_ntp" type="domain" description="Time servers given to clients" multi="True"/>
      <variable name="dhcp_boot_file" type="filename" description="File for network boot" mode="expert"/>
      <variable name="lease_host" type="hostname_strict" description="Host" multi="True"/>
      <variable name="lease_mac" type="mac" description="MAC address" mandatory="True"/>
      <variable name="lease_ip" type="local_ip" description="Address" mandatory="True"/>
    </family>
    <separators>
      <separator name="vlan_id">VLANs</separator>
      <separator name="forward_port">Port forwarding</separator>
      <separator name="dhcp_router">Options</separator>
      <separator name="lease_host">Fixed leases</separator>
    </separators>
  </variables>
  <constraints>
    <check name="valid_differ" target="lan_interface">
      <param type="eole">interface</param>
    </check>
    <check name="valid_ipnetmask" target="lan_netmask">
      <param type="eole">lan_ip</param>
    </check>
    <auto name="calc_network" target="lan_network">
      <param type="eole">lan_ip</param>
      <param type="eole">lan_netmask</param>
    </auto>
    <auto name="calc_broadcast" target="lan_broadcast">
      <param type="eole">lan_ip</param>
      <param type="eole">lan_netmask</param>
    </auto>
    <check name="valid_entier" target="lan_mtu">
      <param name="mini">576</param>
      <param name="maxi">9000</param>
    </check>
    <fill name="calc_val" target="lan_mtu">
      <param type="eole">mtu</param>
    </fill>
    <check name="valid_entier" target="vlan_id">
      <param name="mini">1</param>
      <param name="maxi">4094</param>
    </check>
    <group master="vlan_id">
      <slave>vlan_name</slave>
      <slave>vlan_ip</slave>
      <slave>vlan_netmask</slave>
      <slave>vlan_network</slave>
    </group>
    <auto name="calc_network" target="vlan_network">
      <param type="eole">vlan_ip</param>
      <param type="eole">vlan_netmask</param>
    </auto>
    <check name="valid_enum" target="firewall_policy">
      <param>['drop', 'reject', 'accept']</param>
    </check>
    <check name="valid_entier" target="firewall_max_connections">
      <param name="mini">1024</param>
      <param name="maxi">4194304</param>
    </check>
    <check name="valid_enum" target="forward_protocol">
      <param>['tcp', 'udp']</param>
    </check>
    <group master="forward_port">
      <slave>forward_host</slave>
      <slave>forward_to_port</slave>
      <slave>forward_protocol</slave>
    </group>
    <fill name="calc_val" target="forward_to_port">
      <param type="eole">forward_port</param>
    </fill>
    <check name="valid_entier" target="dhcp_first_host">
      <param name="mini">2</param>
      <param name="maxi">254</param>
    </check>
    <check name="valid_entier" target="dhcp_pool_size">
      <param name="mini">1</param>
      <param name="maxi">4000</param>
    </check>
    <check name="valid_entier" target="dhcp_lease">
      <param name="mini">1</param>
      <param name="maxi">720</param>
    </check>
    <fill name="calc_val" target="dhcp_router">
      <param type="eole">lan_ip</param>
    </fill>
    <check name="valid_in_network" target="dhcp_router">
      <param type="eole">lan_network</param>
      <param type="eole">lan_netmask</param>
    </check>
    <fill name="calc_multi_val" target="dhcp_ntp">
      <param type="eole">ntp</param>
    </fill>
    <group master="lease_host">
      <slave>lease_mac</slave>
      <slave>lease_ip</slave>
    </group>
    <check name="valid_in_network" target="lease_ip">
      <param type="eole">lan_network</param>
      <param type="eole">lan_netmask</param>
    </check>
    <condition name="disabled_if_in" source="dhcp_enabled">
      <param>non</param>
      <target type="family">dhcp</target>
      <target type="filelist">dhcp</target>
      <target type="servicelist">dhcp</target>
    </condition>
  </constraints>
  <help>
    <family name="Inside network">The interface that faces the workstations.</family>
  </help>
</creole>
