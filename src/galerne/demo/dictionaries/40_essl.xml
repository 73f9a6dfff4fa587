<?xml version="1.0" encoding="utf-8"?>
<!-- What the ministry adds to a gateway: a tunnel to its network, and stricter defaults. -->
<creole>
  <files>
    <package>strongswan</package>
    <service servicelist="vpn">strongswan</service>
    <file name="/etc/swanctl/swanctl.conf" filelist="vpn"/>
    <package>auditd</package>
    <service>auditd</service>
    <file name="/etc/audit/rules.d/ministry.rules"/>
  </files>
  <variables>
    <family name="Logs">
      <variable name="log_retention" redefine="True">
        <value>365</value>
      </variable>
    </family>
    <family name="Services">
      <variable name="vpn_enabled" type="oui/non" description="Join the ministry's network">
        <value>oui</value>
      </variable>
    </family>
    <family name="VPN" icon="lock">
      <variable name="vpn_hub" type="domain" description="Regional hub" mandatory="True"/>
      <variable name="vpn_backup_hub" type="domain" description="Hub to use when it is down"/>
      <variable name="vpn_identity" type="string" description="Identity of this gateway"/>
      <variable name="vpn_shared_secret" type="string" description="Pre-shared key" mandatory="True"/>
      <variable name="vpn_networks" type="network_cidr" description="Networks reached through the tunnel" multi="True" mandatory="True"/>
      <variable name="vpn_cipher" type="string" description="Cipher" mode="expert">
        <value>aes256gcm16</value>
      </variable>
      <variable name="vpn_rekey" type="number" description="Minutes between two keys" mode="expert">
        <value>240</value>
      </variable>
      <variable name="vpn_keepalive" type="number" description="Seconds between two signs of life" mode="expert">
        <value>30</value>
      </variable>
    </family>
    <family name="Compliance" icon="check">
      <variable name="security_level" type="string" description="Security level">
        <value>standard</value>
      </variable>
      <variable name="security_officer" type="mail" description="Security officer"/>
      <variable name="last_audit" type="date" description="Last audit"/>
      <variable name="usb_storage" type="oui/non" description="Allow USB storage">
        <value>non</value>
      </variable>
      <variable name="full_audit" type="oui/non" description="Audit every connection"/>
    </family>
    <separators>
      <separator name="vpn_cipher">Tuning</separator>
    </separators>
  </variables>
  <constraints>
    <check name="valid_differ" target="vpn_backup_hub">
      <param type="eole">vpn_hub</param>
    </check>
    <fill name="calc_val" target="vpn_identity">
      <param type="eole">certificate_name</param>
    </fill>
    <check name="valid_enum" target="vpn_cipher">
      <param>['aes256gcm16', 'aes128gcm16', 'chacha20poly1305']</param>
    </check>
    <check name="valid_entier" target="vpn_rekey">
      <param name="mini">10</param>
      <param name="maxi">1440</param>
    </check>
    <condition name="disabled_if_in" source="vpn_enabled">
      <param>non</param>
      <target type="family">vpn</target>
      <target type="filelist">vpn</target>
      <target type="servicelist">vpn</target>
    </condition>
    <check name="valid_enum" target="security_level">
      <param>['standard', 'restricted']</param>
    </check>
    <auto name="calc_multi_condition" target="full_audit">
      <param>['restricted', 'oui']</param>
      <param name="condition_1" type="eole">security_level</param>
      <param name="condition_2" type="eole">log_remote</param>
    </auto>
    <condition name="mandatory_if_in" source="security_level">
      <param>restricted</param>
      <target>security_officer</target>
    </condition>
    <condition name="frozen_if_in" source="security_level">
      <param>restricted</param>
      <target>usb_storage</target>
    </condition>
  </constraints>
  <help>
    <family name="VPN">The IPsec tunnel to the ministry's network.</family>
    <variable name="vpn_shared_secret">Typed as a string, but secret because of its name.</variable>
    <variable name="security_officer">Required at the restricted level.</variable>
    <variable name="usb_storage">Stays at its default at the restricted level.</variable>
    <variable name="full_audit">On when the level is restricted and logs go to a collector.</variable>
  </help>
</creole>
