- name: Check the inventory
  kubernetes_inventory_check:
  run_once: true
