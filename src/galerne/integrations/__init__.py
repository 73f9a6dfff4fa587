"""How configurations reach machines: the pull agent, Ansible, Puppet and Salt."""
