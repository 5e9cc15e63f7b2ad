# A change to a node or to the network leaves a mark on the node, which only a test that has passed takes away.

- meta: flush_handlers

- name: Whether a connectivity test is pending
  id: ready for the test
  kubernetes_connectivity_test: { phase: mark }
  register: kubernetes_network_test

- needs: [{ task: ready for the test, hosts: all, require: settled }]
  block:
    # They start while CoreDNS does.
    - name: Start the test pods
      kubernetes_connectivity_test: { phase: start_pods }
      delegate_to: "{{ kubernetes_cluster.leader }}"
      run_once: true
      changed_when: false
      when: kubernetes_network_test.pending

    - name: DNS works
      kubernetes_wait: { for: dns }
      run_once: true

    - name: The network works
      kubernetes_connectivity_test: { phase: run }
      delegate_to: "{{ kubernetes_cluster.leader }}"
      run_once: true
      register: kubernetes_network_result
      when: kubernetes_network_test.pending
  always:
    - name: Delete the test pods
      kubernetes_connectivity_test: { phase: delete_pods }
      delegate_to: "{{ kubernetes_cluster.leader }}"
      run_once: true
      changed_when: false
      when: kubernetes_network_test.pending

- when: kubernetes_network_test.pending
  block:
    - name: Gaps in the connectivity test
      debug: { msg: "the network is not fully tested: {{ kubernetes_network_result.gaps }}" }
      run_once: true
      when: kubernetes_network_result.gaps

    - name: Clear the pending connectivity test
      kubernetes_connectivity_test: { phase: mark, pending: false }
      changed_when: false
