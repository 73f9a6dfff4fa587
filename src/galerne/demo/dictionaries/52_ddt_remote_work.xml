<?xml version="1.0" encoding="utf-8"?>
<!-- Access for remote workers, new in release 2.9. -->
<creole>
  <files>
    <package>wireguard-tools</package>
    <service servicelist="remote_work">wg-quick@wg0</service>
    <file name="/etc/wireguard/wg0.conf" filelist="remote_work"/>
  </files>
  <variables>
    <family name="Services">
      <variable name="remote_work_enabled" type="oui/non" description="Let staff connect from home">
        <value>oui</value>
      </variable>
    </family>
    <family name="Remote work" icon="home">
      <variable name="remote_work_port" type="port" description="WireGuard port">
        <value>51820</value>
      </variable>
      <variable name="remote_work_pool" type="network_cidr" description="Addresses of the clients">
        <value>172.16.0.0/24</value>
      </variable>
      <variable name="remote_work_endpoint" type="string" description="Address given to clients"/>
    </family>
  </variables>
  <constraints>
    <auto name="concat" target="remote_work_endpoint">
      <param type="eole">fqdn</param>
      <param>:</param>
      <param type="eole">remote_work_port</param>
    </auto>
    <condition name="disabled_if_in" source="remote_work_enabled">
      <param>non</param>
      <target type="family">remote_work</target>
      <target type="filelist">remote_work</target>
      <target type="servicelist">remote_work</target>
    </condition>
  </constraints>
</creole>
